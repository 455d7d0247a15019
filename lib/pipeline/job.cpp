#include "pipeline/job.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "core/recycling.hpp"
#include "core/system.hpp"
#include "core/text.hpp"
#include "pipeline/collector.hpp"
#include "pipeline/executor.hpp"
#include "pipeline/on_device.hpp"
#include "pipeline/safe_outputs.hpp"
#include "pipeline/schedule.hpp"

namespace volfilter {
namespace {

bool needs_device(const Graph& graph) {
    return std::any_of(graph.actions().begin(), graph.actions().end(), [](const Graph::Action& action) {
        return action.reduction || action.inputs.front()->stage;
    });
}

/// GPUs first: a volume of one brick goes to the first.
std::vector<Target> targets_for(const RunOptions& options) {
    std::vector<Target> targets;
    for (const Device& device : options.devices.empty() ? Device::select() : options.devices) {
        // Stages write to buffers, so a sampler costs a copy before each of them; and a CPU emulates it.
        const Path path = options.path == Path::automatic ? Path::buffer : options.path;
        if (path == Path::texture && device.info().max_texture == Extent{}) {
            throw DeviceError(fmt::format("{} has no 3D images; use --path buffer", device.info().name));
        }
        targets.push_back({device, path});
    }
    std::stable_partition(targets.begin(), targets.end(),
                          [](const Target& target) { return target.device.info().kind == DeviceKind::gpu; });
    return targets;
}

/// Reading the system's figures takes longer than a small job does, so they are kept for a second.
std::size_t default_budget() {
    static std::mutex mutex;
    static std::size_t budget = 0;
    static Monitor::Clock::time_point stale_at;
    const std::lock_guard lock(mutex);
    if (const auto now = Monitor::Clock::now(); now >= stale_at) {
        budget = std::max<std::size_t>(system::available_memory() / 2, 32 << 20);
        stale_at = now + std::chrono::seconds(1);
    }
    return budget;
}

/// What the sources and sinks hold for themselves, all through the run.
std::size_t working_memory_of(const Graph& graph) {
    std::size_t bytes = 0;
    for (const Node& node : graph.nodes()) bytes += node->source ? node->source->layout().working_memory : 0;
    for (const Graph::Action& action : graph.actions())
        bytes += action.sink ? action.sink->layout().working_memory : 0;
    return bytes;
}

std::string describe_feeds(const Pass& pass, const Placement& placement) {
    constexpr std::array feeds{"",      "on the device", "use (no copy)",  "use",
                               "alloc", "copy",          "pinned staging", "pinned (no staging)"};
    std::string text;
    for (std::size_t i = 0; i < pass.nodes.size(); ++i) {
        if (!pass.nodes[i].source) continue;
        text += fmt::format("{}{}", text.empty() ? "" : ", ",
                            feeds.at(static_cast<std::size_t>(placement.nodes[i].feed)));
    }
    return text;
}

double seconds_of(const Schedule& schedule) {
    double seconds = 0;
    for (const PlannedPass& planned : schedule) seconds += planned.plan.seconds;
    return seconds;
}

/// Whether the halos of a pass's bricks add a quarter to what its stages compute.
bool recomputes(const PlannedPass& planned) {
    const auto& [pass, plan] = planned;
    double computed = 0;
    double needed = 0;
    for (std::size_t i = 0; i < pass.nodes.size(); ++i) {
        if (!pass.nodes[i].stage) continue;
        computed += static_cast<double>(voxel_count(plan.survey.nodes[i].extent));
        needed += static_cast<double>(voxel_count(pass.nodes[i].info->extent));
    }
    return computed * static_cast<double>(plan.bricks.size()) > 1.25 * needed;
}

class Job {
public:
    Job(const Graph& graph, const RunOptions& options, Monitor& monitor)
        : lowered_(graph),
          monitor_(monitor),
          budget_(options.memory > 0 ? options.memory : default_budget()),
          scratch_(graph.scratch()) {
        if (needs_device(graph)) resources_.targets = targets_for(options);
        resources_.strategy = options.host_memory;
    }

    void run() {
        for (std::size_t i = 0; i < resources_.targets.size(); ++i) {
            const Target& target = resources_.targets[i];
            monitor_.log(fmt::format("device {}: {} ({}), path {}", i, target.device.info().name,
                                     to_string(target.device.info().kind),
                                     target.path == Path::texture ? "texture" : "buffer"));
        }
        schedule_ = roomiest_schedule();
        while (!schedule_.empty()) {
            monitor_.expect(seconds_of(schedule_));
            run_next();
        }
    }

private:
    Schedule roomiest_schedule() {
        const std::size_t of_the_ends = working_memory_of(lowered_);
        const std::size_t all =
            lowered_.room_handlers().empty() ? 0 : budget_ - std::min(of_the_ends, budget_);
        for (const std::size_t room : {all, all / 4, all / 16, all / 64, std::size_t{0}}) {
            reserved_ = of_the_ends + offer(room);
            graph_.emplace(lowered_).drop_unused_work();
            resources_.memory = budget_ - std::min(reserved_, budget_);
            if (std::optional<Schedule> schedule = best_schedule()) return std::move(*schedule);
            if (room == 0) break;
        }
        refuse();
    }

    /// Returns what the filters keep of it.
    std::size_t offer(std::size_t bytes) {
        const auto& handlers = lowered_.room_handlers();
        if (handlers.empty()) return 0;
        Room room{bytes / 4 * 3, bytes / 4 / handlers.size(), bytes};
        for (const Target& target : resources_.targets) {
            room.pass = std::min(room.pass, target.device.info().memory / 2);
            room.buffer = std::min(room.buffer, target.device.info().max_allocation);
        }
        std::size_t kept = 0;
        for (const Graph::RoomHandler& handler : handlers) kept += handler(room);
        return kept;
    }

    /// Chains are cut ever shorter, for as long as that gains time or nothing fits.
    std::optional<Schedule> best_schedule() const {
        std::optional<Schedule> best = plan({});
        if (best && std::none_of(best->begin(), best->end(), recomputes)) return best;
        // Stores take room, and a disk takes time, that the estimate does not see. So they have to gain much.
        double to_beat = best ? seconds_of(*best) / 2 : std::numeric_limits<double>::infinity();
        bool is_cut = false;
        for (int span = 16; span > 0; span /= 2) {
            const Cuts cuts = cuts_every(*graph_, span);
            std::optional<Schedule> other = cuts.empty() ? std::nullopt : plan(cuts);
            if (other && seconds_of(*other) < to_beat) {
                to_beat = seconds_of(*other);
                best = std::move(other);
                is_cut = true;
            } else if (is_cut) {
                break;
            }
        }
        return best;
    }

    std::optional<Schedule> plan(const Cuts& cuts) const {
        std::optional<Schedule> schedule = plan(cuts, resources_.memory / 2);
        return schedule ? std::move(schedule) : plan(cuts, 0);
    }

    /// Stores may take `allowance` bytes of memory.
    std::optional<Schedule> plan(const Cuts& cuts, std::size_t allowance) const {
        // Stores on a device all take their room from the start, and a chain is cut for lack of it.
        const Target* only_target =
            resources_.targets.size() == 1 && cuts.empty() ? &resources_.targets[0] : nullptr;
        Schedule schedule;
        for (const auto& [pass, stores] :
             split_into_passes(*graph_, cuts, {allowance, scratch_}, only_target)) {
            std::optional<Schedule> part = schedule_pass(pass, resources_, stores);
            if (!part) return std::nullopt;
            std::move(part->begin(), part->end(), std::back_inserter(schedule));
        }
        return schedule;
    }

    /// The pass that needs most memory, and how much.
    std::pair<std::string, std::size_t> hungriest_pass(const Cuts& cuts) const {
        std::pair<std::string, std::size_t> most;
        for (const SplitPass& split : split_into_passes(*graph_, cuts, {0, scratch_}, nullptr)) {
            const std::size_t needed = least_memory_with_spills(split.pass, resources_);
            if (needed > most.second) most = {split.pass.name(), needed};
        }
        return most;
    }

    [[noreturn]] void refuse() const {
        const auto [name, needed] = hungriest_pass(cuts_every(*graph_, 1));
        if (needed == impossible) {
            throw DeviceError(fmt::format(
                "{}: the smallest brick with its halo passes the limits of {}; use {}a smaller reach", name,
                resources_.targets.front().device.info().name,
                resources_.targets.front().path == Path::texture ? "--path buffer, or " : ""));
        }
        const std::size_t least = needed + reserved_;
        for (const Graph::Action& action : graph_->actions()) {
            const auto* collector = dynamic_cast<const Collector*>(action.sink.get());
            const std::size_t held = collector != nullptr ? collector->layout().working_memory : 0;
            if (held <= least / 4) continue;
            throw BudgetError(
                fmt::format("{} holds its whole volume in host memory, which takes {}; {} is too "
                            "little, and this job needs at least --memory {}",
                            collector->step(), text::format_bytes(held), text::format_bytes(budget_),
                            text::format_bytes(least)),
                least);
        }
        throw BudgetError(
            fmt::format("{} of memory is too little for one brick; this job needs at least --memory {}",
                        text::format_bytes(budget_), text::format_bytes(least)),
            least);
    }

    void run_next() {
        const PlannedPass planned = std::move(schedule_.front());
        schedule_.pop_front();
        const auto& [pass, plan] = planned;
        const auto start = Monitor::Clock::now();
        // Stores in memory take up to half of the budget, and are no part of a plan.
        recycling::trim(resources_.memory / 2 - std::min(plan.memory, resources_.memory / 2));
        if (auto* store = dynamic_cast<Store*>(pass.sink.get())) store->begin(pass.sink_info());

        bool begun = false;
        try {
            PassExecutor executor(pass, plan, resources_.targets, monitor_);
            begun = true;
            executor.run();
        } catch (const DeviceError& error) {
            if (!transfer::is_out_of_memory(error) || (begun && !can_restart(pass)) || !shrink(planned))
                throw;
            return;
        } catch (const MemoryError&) {
            if (begun || !shrink(planned)) throw;
            return;
        }
        if (pass.reduction) pass.reduction->finish(monitor_);
        for (const Target& target : resources_.targets) transfer::trim_spares(target.device, budget_);
        if (monitor_.is_logging()) log(planned, Monitor::Clock::now() - start);
    }

    static bool can_restart(const Pass& pass) {
        const auto is_ordered = [](const Pass::Node& node) {
            return node.layout.access == Access::sequential;
        };
        return pass.sink && pass.sink_layout.access == Access::random &&
               std::none_of(pass.nodes.begin(), pass.nodes.end(), is_ordered);
    }

    /// Schedules a pass again with objects of half the size or, failing that, in half of the memory. Halving
    /// the memory alone would change nothing for bricks that stand on the caller's own.
    bool shrink(const PlannedPass& failed) {
        for (const Target& target : resources_.targets) transfer::trim_spares(target.device, 0);
        recycling::trim(0);
        Resources smaller = resources_;
        smaller.memory = failed.plan.memory;
        for (std::size_t i = 0; i < failed.plan.placements.size(); ++i) {
            DeviceInfo info = smaller.targets[i].device.info();
            info.max_allocation = failed.plan.placements[i].largest_bytes / 2;
            smaller.targets[i].device = smaller.targets[i].device.with_info(info);
        }
        Resources less = resources_;
        less.memory = failed.plan.memory / 2;
        const Storekeeper files(0, scratch_);
        std::optional<Schedule> retry =
            failed.pass.is_copy() ? std::nullopt : schedule_pass(failed.pass, smaller, files);
        if (!retry) retry = schedule_pass(failed.pass, less, files);
        if (!retry) return false;
        monitor_.log(fmt::format("{}: out of memory; trying smaller bricks", failed.pass.name()));
        std::move(retry->rbegin(), retry->rend(), std::front_inserter(schedule_));
        return true;
    }

    void log(const PlannedPass& planned, std::chrono::duration<double> took) const {
        const auto& [pass, plan] = planned;
        const bool to_store = dynamic_cast<const Store*>(pass.sink.get()) != nullptr;
        monitor_.log(fmt::format(
            "{}{}: {} brick(s) of {}, {} at a time, in {}{}: {:.3f} s", pass.name(),
            to_store && pass.sink_layout.lending == Lending::mapped ? " to scratch" : "",
            plan.bricks.size() * pass.result_info().frames(), to_string(plan.bricks.tile), plan.lanes,
            text::format_bytes(plan.memory),
            pass.is_copy() ? "" : ", host memory " + describe_feeds(pass, plan.placements.front()),
            took.count()));
    }

    const Graph& lowered_;
    std::optional<Graph> graph_;  ///< without the work that the room has made needless
    Monitor& monitor_;
    std::size_t budget_;
    std::size_t reserved_ = 0;
    std::filesystem::path scratch_;
    Resources resources_;
    Schedule schedule_;
};

}  // namespace

void run_graph(const Graph& graph, const RunOptions& options, Monitor& monitor) {
    std::vector<Sink*> open_sinks;
    try {
        monitor.check();
        require_safe_outputs(graph, options);
        for (const Graph::Action& action : graph.actions()) {
            if (!action.sink) continue;
            open_sinks.push_back(action.sink.get());
            action.sink->begin(cropped(action.inputs.front()->info, action.region));
        }
        for (const std::shared_ptr<Sink>& sink : graph.attached())
            open_sinks.emplace_back(sink.get())->begin({});
        Job(graph, join_device_ends(graph, options), monitor).run();
        for (Sink* sink : open_sinks) sink->flush();
        monitor.check();
        for (; !open_sinks.empty(); open_sinks.pop_back()) open_sinks.back()->commit();
    } catch (...) {
        for (Sink* sink : open_sinks) sink->discard();
        throw;
    }
    monitor.complete();
}

}  // namespace volfilter
