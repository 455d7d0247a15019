#include "plan/planner.hpp"

#include <algorithm>
#include <functional>
#include <numeric>
#include <set>

#include "graph/cyclic.hpp"
#include "plan/estimate.hpp"

namespace volfilter {
namespace {

/// Below this, a brick is nearly all overhead.
constexpr std::int64_t least_brick_voxels = 1024;
constexpr std::int64_t least_brick_width = 8;
/// A refusal should come quickly, so beyond this it goes by a cross of bricks.
constexpr std::int64_t most_bricks_to_survey = 1 << 18;

/// Sides that cut `length` into ever more, nearly equal parts, each a multiple of `chunk`.
std::vector<std::int64_t> sides_of(std::int64_t length, std::int64_t chunk, std::int64_t least) {
    std::vector<std::int64_t> sides{length};
    for (std::int64_t parts = 2; sides.back() > std::max(chunk, least);
         parts += std::max<std::int64_t>(parts / 4, 1)) {
        const std::int64_t side = round_up(std::max(ceil_div(length, parts), least), chunk);
        if (side < sides.back()) sides.push_back(side);
        if (ceil_div(length, parts) <= std::max(chunk, least)) break;
    }
    return sides;
}

/// Bricks are multiples of this: whole chunks of the sink and whole cells of the last stage, and no smaller
/// than the cells of the others, which each brick would otherwise compute again.
Extent least_brick(const Pass& pass) {
    const Stage* last = pass.reduction ? static_cast<const Stage*>(pass.reduction.get())
                                       : pass.nodes[pass.results.front()].stage.get();
    Extent least = last != nullptr ? last->grain() : Extent{1, 1, 1};
    const bool chunked = pass.sink && pass.sink_layout.access == Access::chunked;
    for (int axis = 0; axis < 3; ++axis) {
        if (chunked) least[axis] = std::lcm(least[axis], pass.sink_layout.chunk[axis]);
        std::int64_t widest = 1;
        for (const Pass::Node& node : pass.nodes)
            widest = std::max(widest, node.stage ? node.stage->grain()[axis] : 1);
        least[axis] = round_up(widest, least[axis]);
    }
    return least;
}

/// Where each voxel stands for many that are read, as in a projection, fewer make a brick worth while.
std::int64_t least_voxels_of(const Pass& pass) {
    std::vector<Region> regions;
    pass.regions_for(pass.region, regions);
    std::int64_t read = 1;
    for (const Region& region : regions) read = std::max(read, voxel_count(region.extent));
    const std::int64_t each = std::max<std::int64_t>(read / voxel_count(pass.region.extent), 32);
    return std::max<std::int64_t>(32 * least_brick_voxels / each, 64);
}

Plan::Constants constants_of(const Pass& pass) {
    std::set<const Stage*> stages{pass.reduction.get()};
    for (const Pass::Node& node : pass.nodes) stages.insert(node.stage.get());
    stages.erase(nullptr);
    Plan::Constants constants;
    for (const Stage* stage : stages) {
        constants.table_bytes += stage->table_bytes();
        constants.host_bytes += stage->host_memory();
    }
    return constants;
}

class Planner {
public:
    Planner(const Pass& pass, const Resources& resources)
        : pass_(pass), resources_(resources), chunk_(least_brick(pass)), constants_(constants_of(pass)) {}

    /// Calls `visit` with bricks from large to small. It returns false once smaller ones are pointless.
    void for_each_brick(const std::function<bool(const Tiling&)>& visit) const {
        const Extent& whole = pass_.region.extent;
        const std::int64_t least_voxels = least_voxels_of(pass_);
        const auto heights = sides_of(whole.y, chunk_.y, 1);
        const auto depths = sides_of(whole.z, chunk_.z, 1);
        for (const std::int64_t x : sides_of(whole.x, chunk_.x, least_brick_width)) {
            for (const std::int64_t y : heights) {
                for (const std::int64_t z : depths) {
                    const Tiling bricks{pass_.region, {x, y, z}};
                    if (bricks.size() > 1 && x * y * z < least_voxels) break;
                    const bool in_order = cyclic::is_sequential({{}, bricks.tile}, whole);
                    if (pass_.sink && pass_.sink_layout.access == Access::sequential && !in_order) continue;
                    if (!visit(bricks)) break;
                }
            }
        }
    }

    /// The fastest plan with these bricks within `memory`; with `frugal`, the smallest.
    std::optional<Plan> evaluate(const Tiling& bricks, Survey::Depth depth, std::size_t memory,
                                 bool frugal) const {
        Plan plan{bricks, Survey(pass_, bricks, depth), constants_};
        const std::optional<std::size_t> windows = rolling_window_bytes(plan.survey);
        const std::int64_t count = bricks.size() * pass_.frames();
        const auto devices = pass_.is_copy() ? 0 : std::min<std::size_t>(resources_.targets.size(), count);
        if (!windows || !place(plan, devices)) return std::nullopt;

        const Phases phases = devices == 0
                                  ? estimate_phases(pass_, plan.survey, bricks.tile, nullptr, nullptr)
                                  : estimate_phases(pass_, plan.survey, bricks.tile, &resources_.targets[0],
                                                    &plan.placements[0]);
        const auto most_carriers = frugal ? 1 : std::min<std::int64_t>(phases.useful_carriers(), count);
        const Extent counts = bricks.counts();
        const auto rounds = static_cast<double>(pass_.settles ? counts.x + counts.y + counts.z - 2 : 1);
        bool found = false;
        for (int carriers = 1; carriers <= most_carriers; ++carriers) {
            const std::optional<Demand> demand = demand_of(plan, carriers);
            if (!demand || demand->total + *windows > memory) break;
            const double seconds = rounds * seconds_for(phases, count, carriers, devices, *demand);
            if (found && seconds >= plan.seconds) continue;
            found = true;
            plan.carriers = carriers;
            plan.seconds = seconds;
            plan.memory = demand->total + *windows;
        }
        return found ? std::optional(std::move(plan)) : std::nullopt;
    }

    /// One brick, if its ends lie on a GPU and it fits. Nothing could overlap, and a search for other bricks
    /// would take as long as a filter does.
    std::optional<Plan> all_on_a_gpu() const {
        if (resources_.targets.size() != 1 || resources_.targets[0].device.info().shares_host_memory ||
            pass_.is_copy())
            return std::nullopt;
        auto plan =
            evaluate({pass_.region, pass_.region.extent}, Survey::Depth::all, resources_.memory, false);
        return plan && plan->placements[0].carrier_bytes == 0 ? plan : std::nullopt;
    }

private:
    struct Demand {
        std::size_t total = 0;
        std::size_t host = 0;
        std::size_t pinned = 0;
    };

    /// Empty if a sequential source would be asked out of its order.
    std::optional<std::size_t> rolling_window_bytes(const Survey& survey) const {
        std::size_t bytes = 0;
        for (std::size_t i = 0; i < pass_.nodes.size(); ++i) {
            const Pass::Node& node = pass_.nodes[i];
            if (!node.source || node.layout.access != Access::sequential) continue;
            if (!survey.nodes[i].in_order || node.channel ||
                node.info.frames() != pass_.result_info().frames())
                return std::nullopt;
            bytes += survey.nodes[i].overlap_rows * node.info.extent.x * size_of(node.info.type);
        }
        return bytes;
    }

    bool place(Plan& plan, std::size_t devices) const {
        for (std::size_t i = 0; i < devices; ++i) {
            auto placement =
                Placement::find(pass_, plan.survey, resources_.targets[i], resources_.strategy, devices == 1);
            if (!placement) return false;
            plan.placements.push_back(std::move(*placement));
        }
        return true;
    }

    /// Empty if a device lacks the memory.
    std::optional<Demand> demand_of(const Plan& plan, int carriers) const {
        Demand demand{constants_.host_bytes};
        if (pass_.is_copy()) {
            demand.total = demand.host =
                carriers * voxel_count(plan.survey.nodes[0].rows) * size_of(pass_.result_info().type);
        }
        for (std::size_t i = 0; i < plan.placements.size(); ++i) {
            const Placement& placement = plan.placements[i];
            const DeviceInfo& device = resources_.targets[i].device.info();
            const std::size_t shared = placement.shared_bytes + constants_.table_bytes;
            const std::size_t on_device = shared + carriers * placement.carrier_device_bytes;
            // The rest is left to the driver, the display and the caller's own textures.
            if (on_device > device.memory / 4 * 3) return std::nullopt;
            const std::size_t all = shared + carriers * placement.carrier_bytes;
            demand.total += all;
            demand.host += device.shares_host_memory ? all : all - on_device;
            demand.pinned += carriers * placement.carrier_pinned_bytes;
        }
        return demand;
    }

    static double seconds_for(Phases phases, std::int64_t count, int carriers, std::size_t devices,
                              const Demand& demand) {
        const double first_brick = phases.sum();
        const auto sharing = static_cast<double>(std::max<std::size_t>(devices, 1));
        const double per_carrier = first_brick / (carriers * sharing);
        phases.upload /= sharing;
        phases.compute /= sharing;
        phases.download /= sharing;
        // Carriers that have no slack hold each other up whenever a phase runs late.
        const double slack = phases.useful_carriers() > 1 ? 0.1 * per_carrier : 0;
        const double per_brick = std::max(phases.longest(), per_carrier) + slack + brick_overhead;
        const double seconds = first_brick + static_cast<double>(count - 1) * per_brick +
                               allocation_seconds(demand.host, demand.pinned);
        // The host's memory has other users: take much of it only for a real gain.
        const auto host = static_cast<double>(demand.host);
        return seconds * (1 + 0.2 * host / (host + 0x1p27));
    }

    const Pass& pass_;
    const Resources& resources_;
    Extent chunk_;
    Plan::Constants constants_;
};

}  // namespace

bool Plan::serves(const Pass& pass, const std::vector<Target>& targets) const {
    constexpr std::size_t unplanned_bytes = 4096;  // a few taps more
    const Constants own = constants_of(pass);
    if (own.table_bytes > constants.table_bytes + unplanned_bytes || own.host_bytes > constants.host_bytes)
        return false;
    const Survey wanted(pass, bricks, Survey::Depth::all);
    for (std::size_t node = 0; node < wanted.nodes.size(); ++node) {
        if (survey.nodes[node].covers(wanted.nodes[node])) continue;
        if (placements.size() != 1 || wanted.nodes[node].wraps ||
            !placements[0].reads_any_region(pass, node, targets[0]))
            return false;
    }
    for (std::size_t i = 0; i < placements.size(); ++i) {
        if (!placements[i].has_room_for(pass, survey, targets[i])) return false;
    }
    return true;
}

std::optional<Plan> plan_pass(const Pass& pass, const Resources& resources) {
    const Planner planner(pass, resources);
    if (auto plan = planner.all_on_a_gpu()) return plan;
    std::vector<std::pair<double, Tiling>> candidates;
    double best = std::numeric_limits<double>::infinity();
    std::int64_t best_width = 0;
    planner.for_each_brick([&](const Tiling& bricks) {
        const auto count = static_cast<double>(bricks.size() * pass.frames());
        if ((count - 1) * brick_overhead > best || bricks.tile.x * 3 < best_width) return false;
        const auto plan = planner.evaluate(bricks, Survey::Depth::sample, resources.memory, false);
        if (!plan) return true;
        candidates.emplace_back(plan->seconds, bricks);
        if (plan->seconds < best) {
            best = plan->seconds;
            best_width = bricks.tile.x;
        }
        return true;
    });

    // A sample can miss the brick that needs most, so a choice is checked against all of them.
    std::stable_sort(candidates.begin(), candidates.end(),
                     [](const auto& a, const auto& b) { return a.first < b.first; });
    for (const auto& [seconds, bricks] : candidates) {
        if (auto plan = planner.evaluate(bricks, Survey::Depth::all, resources.memory, false)) return plan;
    }
    // The search above stops early on the strength of candidates that have now failed.
    std::optional<Plan> found;
    if (candidates.empty()) return found;
    planner.for_each_brick([&](const Tiling& bricks) {
        if (!found && planner.evaluate(bricks, Survey::Depth::sample, resources.memory, true)) {
            found = planner.evaluate(bricks, Survey::Depth::all, resources.memory, false);
        }
        return !found;
    });
    return found;
}

std::size_t least_memory(const Pass& pass, const Resources& resources) {
    const Planner planner(pass, resources);
    std::vector<std::pair<std::size_t, Tiling>> candidates;
    planner.for_each_brick([&](const Tiling& bricks) {
        if (const auto plan = planner.evaluate(bricks, Survey::Depth::sample, impossible - 1, true))
            candidates.emplace_back(plan->memory, bricks);
        return true;
    });
    std::stable_sort(candidates.begin(), candidates.end(),
                     [](const auto& a, const auto& b) { return a.first < b.first; });

    // A sample never asks for too much, so the search ends at the first that asks for more than is known to
    // do.
    std::size_t least = impossible;
    for (const auto& [sampled, bricks] : candidates) {
        if (sampled >= least) break;
        auto plan = planner.evaluate(bricks, Survey::Depth::cross, least - 1, true);
        if (plan && bricks.size() <= most_bricks_to_survey)
            plan = planner.evaluate(bricks, Survey::Depth::all, least - 1, true);
        if (plan) least = plan->memory;
    }
    return least;
}

}  // namespace volfilter
