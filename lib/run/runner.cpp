#include "run/runner.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "core/text.hpp"
#include "platform/recycling.hpp"
#include "platform/system.hpp"
#include "run/executor.hpp"

namespace volfilter {
namespace {

void require_sound(const Device& device, bool with_textures) {
    const Verdict verdict = device.verdict(with_textures);
    if (verdict.outcome != Verdict::Outcome::failed) return;
    throw DeviceError(fmt::format("{} cannot be trusted{}: {}", device.info().name,
                                  with_textures ? " with textures, unlike with --path buffer" : "",
                                  verdict.reason));
}

bool uses_textures(const Placement& placement) {
    return std::ranges::any_of(placement.slots, &Placement::Slot::is_texture) ||
           std::ranges::any_of(placement.nodes, &Placement::Node::fed_as_texture);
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
        require_sound(device, false);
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

bool can_restart(const Pass& pass) {
    const auto is_ordered = [](const Pass::Node& node) { return node.layout.access == Access::sequential; };
    return pass.sink && pass.sink_layout.access == Access::random &&
           std::none_of(pass.nodes.begin(), pass.nodes.end(), is_ordered);
}

}  // namespace

double seconds_of(const Schedule& schedule) {
    double seconds = 0;
    for (const PlannedPass& planned : schedule) seconds += planned.plan.seconds;
    return seconds;
}

Runner::Runner(const RunOptions& options, bool needs_device, std::filesystem::path scratch, Monitor& monitor)
    : budget(options.memory > 0 ? options.memory : default_budget()),
      resources{needs_device ? targets_for(options) : std::vector<Target>{}, options.host_memory, budget},
      monitor_(monitor),
      scratch_(std::move(scratch)) {
    for (std::size_t i = 0; i < resources.targets.size(); ++i) {
        const Target& target = resources.targets[i];
        monitor_.log(fmt::format("device {}: {} ({}), path {}", i, target.device.info().name,
                                 to_string(target.device.info().kind),
                                 target.path == Path::texture ? "texture" : "buffer"));
    }
}

void Runner::run(Schedule schedule) {
    for (schedule_ = std::move(schedule); !schedule_.empty(); run_next())
        monitor_.expect(seconds_of(schedule_));
}

void Runner::require_textures(const Stage* stage, const std::string& step) const {
    for (const Target& target : resources.targets) {
        const DeviceInfo& device = target.device.info();
        if (stage == nullptr || !stage->needs_textures() || device.max_texture != Extent{}) continue;
        throw DeviceError(
            fmt::format("{}: {} has no 3D images; use another interpolation", step, device.name));
    }
}

void Runner::refuse_halo(const std::string& pass) const {
    const Target& first = resources.targets.front();
    throw DeviceError(fmt::format("{}: its window passes the limits of {}; use {}a smaller radius or sigma",
                                  pass, first.device.info().name,
                                  first.path == Path::texture ? "--path buffer, or " : ""));
}

void Runner::refuse_budget(std::size_t least) const {
    throw BudgetError(
        fmt::format("{} of memory is too little for one brick; this job needs at least --memory {}",
                    text::format_bytes(budget), text::format_bytes(least)),
        least);
}

void Runner::run_next() {
    const PlannedPass planned = std::move(schedule_.front());
    schedule_.pop_front();
    const auto& [pass, plan] = planned;
    const auto start = Monitor::Clock::now();
    // Stores in memory take up to half of the budget, and are no part of a plan.
    recycling::trim(resources.memory / 2 - std::min(plan.memory, resources.memory / 2));
    for (std::size_t i = 0; i < plan.placements.size(); ++i) {
        const auto* store = dynamic_cast<const DeviceStore*>(pass.sink.get());
        if (uses_textures(plan.placements[i]) || (store != nullptr && store->voxels().is_texture()))
            require_sound(resources.targets[i].device, true);
    }
    if (auto* store = dynamic_cast<Store*>(pass.sink.get())) store->begin(pass.sink_info());

    bool begun = false;
    try {
        PassExecutor executor(pass, plan, resources.targets, monitor_);
        begun = true;
        executor.run();
    } catch (const DeviceError& error) {
        if (!transfer::is_out_of_memory(error) || (begun && !can_restart(pass)) || !shrink(planned)) throw;
        return;
    } catch (const MemoryError&) {
        if (begun || !shrink(planned)) throw;
        return;
    }
    if (pass.reduction) pass.reduction->finish(monitor_);
    for (const Target& target : resources.targets) transfer::trim_spares(target.device, budget);
    if (monitor_.is_logging()) log(planned, Monitor::Clock::now() - start);
}

/// Schedules a pass again with objects of half the size or, failing that, in half of the memory. Halving
/// the memory alone would change nothing for bricks that stand on the caller's own.
bool Runner::shrink(const PlannedPass& failed) {
    for (const Target& target : resources.targets) transfer::trim_spares(target.device, 0);
    recycling::trim(0);
    Resources smaller = resources;
    smaller.memory = failed.plan.memory;
    for (std::size_t i = 0; i < failed.plan.placements.size(); ++i) {
        DeviceInfo info = smaller.targets[i].device.info();
        info.max_allocation = failed.plan.placements[i].largest_bytes / 2;
        smaller.targets[i].device = smaller.targets[i].device.with_info(info);
    }
    Resources less = resources;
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

void Runner::log(const PlannedPass& planned, std::chrono::duration<double> took) const {
    const auto& [pass, plan] = planned;
    const bool to_store = dynamic_cast<const Store*>(pass.sink.get()) != nullptr;
    monitor_.log(
        fmt::format("{}{}: {} brick(s) of {}, {} at a time, in {}{}: {:.3f} s", pass.name(),
                    to_store && pass.sink_layout.lending == Lending::mapped ? " to scratch" : "",
                    plan.bricks.size() * pass.frames(), to_string(plan.bricks.tile), plan.lanes,
                    text::format_bytes(plan.memory),
                    pass.is_copy() ? "" : ", host memory " + describe_feeds(pass, plan.placements.front()),
                    took.count()));
}

}  // namespace volfilter
