#include "run/graph_run.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>

#include "core/text.hpp"
#include "platform/recycling.hpp"
#include "run/rehearsal.hpp"
#include "run/resources.hpp"

namespace volfilter {
namespace {

bool uses_textures(const Placement& placement) {
    return std::ranges::any_of(placement.slots, &Placement::Slot::is_texture) ||
           std::ranges::any_of(placement.nodes, &Placement::Node::is_texture);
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

std::string describe(const PlannedPass& planned, std::chrono::duration<double> took) {
    const auto& [pass, plan, stored_bytes] = planned;
    return fmt::format("{}{}: {} brick(s) of {}, {} at a time, in {}{}: {:.3f} s", pass.name(),
                       pass.store != nullptr && pass.store->is_file() ? " to scratch" : "",
                       plan.bricks.size() * pass.frames(), to_string(plan.bricks.tile), plan.carriers,
                       text::format_bytes(plan.memory),
                       pass.is_copy() ? "" : ", host memory " + describe_feeds(pass, plan.placements.front()),
                       took.count());
}

/// Does a copy of a whole volume from one place on a device to another, if the pass is one.
bool copy_on_device(const Pass& pass) {
    const Store* from = pass.nodes.front().store;
    if (!pass.is_copy() || from == nullptr || from->voxels() == nullptr || pass.store == nullptr ||
        pass.region != pass.result_info().whole())
        return false;
    const Device& device = from->voxels()->memory.device();
    // A copy between textures needs one format in both.
    if (!pass.store->is_on(device) || (from->voxels()->is_texture() && pass.store->voxels()->is_texture()))
        return false;
    const detail::CommandLog::Scope logging(std::make_shared<detail::CommandLog>());
    transfer::copy(*from->voxels(), {}, *pass.store->voxels(), {}, from->info().extent);
    transfer::fence(pass.store->voxels()->memory.device()).get();
    return true;
}

}  // namespace

GraphRun::GraphRun(Schedule schedule, Resources resources, std::filesystem::path scratch)
    : schedule_(std::move(schedule)),
      resources_(std::move(resources)),
      scratch_(std::move(scratch)),
      is_first_of_its_kind_(rehearse(schedule_, resources_.targets)) {}

Agenda GraphRun::agenda() const {
    Agenda agenda;
    for (const Schedule::Task& task : schedule_.tasks) agenda.push_back(task.action);
    return agenda;
}

/// If the passes of those tasks all hold their memory at once.
std::size_t GraphRun::memory_of(std::size_t first_task, std::size_t end_task) const {
    std::size_t plans = 0;
    std::size_t standing = 0;
    std::size_t written = 0;
    for (std::size_t task = first_task; task < end_task; ++task) {
        for (const auto& [pass, plan, stored_bytes] : schedule_.tasks[task].passes) {
            plans += plan.memory;
            standing = std::max(standing, stored_bytes);
            if (pass.stores && !pass.store->is_file()) written += pass.store->info().bytes();
        }
    }
    return plans + std::max(standing, written);
}

std::optional<std::size_t> GraphRun::keep(const Work& work, std::size_t most) {
    const std::size_t bytes = memory_of(0, schedule_.tasks.size());
    if (bytes > std::min(most, schedule_.memory)) return std::nullopt;
    fingerprint_ = fingerprint_of(work, agenda(), resources_.targets);
    return bytes;
}

bool GraphRun::adopt(const Work& work, const AnyValue& goal) {
    if (offer_room(work.takers_of_room(goal), schedule_.room) > schedule_.kept_bytes ||
        fingerprint_of(work, work.agenda(goal), resources_.targets) != fingerprint_) {
        return false;
    }
    for (Schedule::Task& task : schedule_.tasks) {
        for (PlannedPass& planned : task.passes) {
            planned.pass.bind(work, work.actions[task.action]);
            if (!planned.plan.serves(planned.pass, resources_.targets)) return false;
        }
    }
    return true;
}

void GraphRun::run(const Work& work, Monitor& monitor) {
    seconds_left_ = 0;
    for (const Schedule::Task& task : schedule_.tasks) {
        seconds_left_ += seconds_of(task.passes);
        const Action& action = work.actions[task.action];
        if (action.host && action.compute && action.host->uses_device())
            action.host->use(resources_.targets.front());
    }
    for (std::size_t task = 0; task < schedule_.tasks.size();) {
        const Action& action = work.actions[schedule_.tasks[task].action];
        const bool ends_round = action.kind == Action::Kind::end_loop;
        run_passes(schedule_.tasks[task].passes, monitor);
        if (action.compute) action.conclude();
        if (action.kind == Action::Kind::begin_loop) begin_loop(work, task);
        task = ends_round ? end_round(work, action, monitor) : task + 1;
    }
    set_aside(/*takes_memory=*/false);
}

void GraphRun::set_aside(bool takes_memory) {
    for (Schedule::Task& task : schedule_.tasks) {
        for (PlannedPass& planned : task.passes) {
            if (takes_memory) ready(planned).reload_before_next_run();
            planned.pass.unbind();
        }
    }
}

void GraphRun::run_passes(Monitor& monitor) {
    for (Schedule::Task& task : schedule_.tasks) {
        seconds_left_ = seconds_of(task.passes);
        run_passes(task.passes, monitor);
    }
}

void GraphRun::begin_loop(const Work& work, std::size_t task) {
    const auto loop_of = [&](std::size_t other) { return work.actions[schedule_.tasks[other].action].loop; };
    std::size_t end = task + 1;
    while (end < schedule_.tasks.size() && loop_of(end) != loop_of(task)) ++end;
    if (end == schedule_.tasks.size())
        throw ArgumentError("what a loop's body finds can be read only within it");
    const bool fits =
        loops_.empty() ? memory_of(task + 1, end + 1) <= schedule_.memory : loops_[0].keeps_memory;
    loops_.push_back({task, end, fits});
    *loop_of(task)->state_value.cell() = *loop_of(task)->first_value.cell();
}

std::size_t GraphRun::end_round(const Work& work, const Action& action, Monitor& monitor) {
    const Loop& loop = *action.loop;
    Turning& turning = loops_.back();
    const bool has_ended = loop.settles ? turning.due->empty() : loop.is_last && *loop.is_last;
    const AnyValue::Cell next = *loop.next_value.cell();
    if (++turning.rounds < loop.most_rounds && !has_ended) {
        monitor.check();
        *loop.state_value.cell() = next;
        const Schedule::Task& last = schedule_.tasks[turning.end];
        if (last.state) last.state->swap(*last.next);
        for (std::size_t task = turning.begin + 1; task <= turning.end; ++task) {
            seconds_left_ += seconds_of(schedule_.tasks[task].passes);
            if (Finder* finder = work.actions[schedule_.tasks[task].action].finder()) finder->restart();
        }
        return turning.begin + 1;
    }
    *action.gives.cell() = next;
    monitor.log(fmt::format("{}: {} round(s){}", action.step, turning.rounds,
                            loop.settles ? fmt::format(", {} visit(s) to bricks", turning.visits) : ""));
    const Turning ended = std::move(turning);
    loops_.pop_back();
    for (std::size_t task = ended.begin; task <= ended.end && loops_.empty() && !is_kept(); ++task) {
        for (const PlannedPass& planned : schedule_.tasks[task].passes) release(planned);
        schedule_.tasks[task].passes.clear();
        schedule_.tasks[task].state = schedule_.tasks[task].next = nullptr;
    }
    return ended.end + 1;
}

void GraphRun::release(const PlannedPass& planned) {
    pass_runs_.erase(&planned);
    for (const Target& target : resources_.targets) transfer::trim_spares(target.device, resources_.memory);
}

/// Outside loops, a pass is dropped as soon as it is done, and with the last of its readers goes a store.
void GraphRun::run_passes(PlannedPasses& passes, Monitor& monitor) {
    for (auto planned = passes.begin(); planned != passes.end();) {
        monitor.expect(seconds_left_);
        PlannedPasses smaller = run_pass(*planned, monitor);
        seconds_left_ = std::max(seconds_left_ - planned->plan.seconds, 0.0) + seconds_of(smaller);
        const bool stays = smaller.empty() && (is_kept() || !loops_.empty());
        if (!stays || !(is_kept() || loops_.front().keeps_memory)) release(*planned);
        passes.splice(std::next(planned), smaller);
        planned = stays ? std::next(planned) : passes.erase(planned);
    }
}

PassRun& GraphRun::ready(const PlannedPass& planned) {
    if (const auto known = pass_runs_.find(&planned); known != pass_runs_.end()) return known->second;
    const auto& [pass, plan, stored_bytes] = planned;
    const bool into_texture =
        pass.store != nullptr && pass.store->voxels() != nullptr && pass.store->voxels()->is_texture();
    for (std::size_t i = 0; i < plan.placements.size(); ++i) {
        if (uses_textures(plan.placements[i]) || into_texture)
            require_sound(resources_.targets[i].device, true);
    }
    // Passes that keep their memory may hold all of the budget between them.
    const std::size_t taken =
        is_kept() || !loops_.empty() ? memory_of(0, schedule_.tasks.size()) : plan.memory + stored_bytes;
    const std::size_t spare = (schedule_.memory - std::min(taken, schedule_.memory)) / 2;
    return pass_runs_.try_emplace(&planned, pass, plan, resources_.targets, spare).first->second;
}

PlannedPasses GraphRun::run_pass(const PlannedPass& planned, Monitor& monitor) {
    const auto& [pass, plan, stored_bytes] = planned;
    const auto start = Monitor::Clock::now();
    const bool is_new = !pass_runs_.contains(&planned);
    // Stores in memory take up to half of the budget, and are no part of a plan.
    if (is_new) recycling::trim(schedule_.memory / 2 - std::min(plan.memory, schedule_.memory / 2));
    if (pass.stores) pass.store->begin(pass.sink_info());

    Turning* settling = pass.settles ? &loops_.back() : nullptr;
    bool begun = false;
    try {
        if (copy_on_device(pass)) return {};
        PassRun& pass_run = ready(planned);
        begun = true;
        if (settling == nullptr) {
            pass_run.run(monitor);
        } else {
            if (!settling->due) {
                settling->due.emplace(plan.bricks.size() * pass.frames());
                std::iota(settling->due->begin(), settling->due->end(), 0);
            }
            settling->visits += std::ssize(*settling->due);
            settling->due = pass_run.revisit(*settling->due, monitor);
        }
    } catch (const DeviceError& error) {
        if (!transfer::is_out_of_memory(error) || (begun && !can_restart(pass))) throw;
        if (settling != nullptr) settling->due.reset();
        if (PlannedPasses smaller = shrunk(planned, monitor); !smaller.empty()) return smaller;
        throw;
    } catch (const MemoryError&) {
        if (begun) throw;
        if (settling != nullptr) settling->due.reset();
        if (PlannedPasses smaller = shrunk(planned, monitor); !smaller.empty()) return smaller;
        throw;
    }
    const bool is_first_round =
        std::ranges::all_of(loops_, [](const Turning& loop) { return loop.rounds == 0; });
    if (monitor.is_logging() && is_first_round) monitor.log(describe(planned, Monitor::Clock::now() - start));
    return {};
}

/// Plans a pass again with objects of half the size or, failing that, in half of the memory. Halving the
/// memory alone would change nothing for bricks that stand on the caller's own.
PlannedPasses GraphRun::shrunk(const PlannedPass& failed, Monitor& monitor) {
    pass_runs_.clear();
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
    std::optional<PlannedPasses> retry =
        failed.pass.is_copy() ? std::nullopt : plan_with_spills(failed.pass, smaller, files);
    if (!retry) retry = plan_with_spills(failed.pass, less, files);
    if (retry) monitor.log(fmt::format("{}: out of memory; trying smaller bricks", failed.pass.name()));
    return std::move(retry).value_or(PlannedPasses{});
}

}  // namespace volfilter
