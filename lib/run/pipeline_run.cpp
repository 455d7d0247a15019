#include "run/pipeline_run.hpp"

#include <algorithm>

#include "core/cancelling.hpp"
#include "device/programs/compile_queue.hpp"
#include "platform/workshop.hpp"
#include "run/on_device.hpp"
#include "run/rehearsal.hpp"
#include "run/resources.hpp"
#include "run/right_of_way.hpp"
#include "run/safe_outputs.hpp"

namespace volfilter {
namespace {

bool needs_device(const Work& work, const Agenda& agenda) {
    const auto is_computed = [](const Node& node) {
        return (node->is_view ? node->inputs.front() : node)->stage;
    };
    return std::ranges::any_of(agenda, [&](std::size_t number) {
        const Action& action = work.actions[number];
        return action.reduction || (action.host && action.host->uses_device()) ||
               (!action.volumes.empty() && is_computed(action.volumes.front()));
    });
}

/// Later steps read what an evaluation has put aside, and do without the memory that it has left taken.
void take_over(Work& work, const Schedule& schedule) {
    for (const auto& [node, store] : schedule.left) work.replace(node, store);
    work.kept_bytes += schedule.kept_bytes;
    for (const Schedule::Task& task : schedule.tasks) {
        const Action& action = work.actions[task.action];
        work.kept_bytes += action.host && action.compute ? action.host->host_memory() : 0;
    }
}

}  // namespace

void PipelineRun::run(const std::function<void(Work&)>& lower, const std::function<bool(Work&)>& renew) {
    const RightOfWay claim(options_.priority);
    monitor_.restart();
    turn_ = 0;
    const CancelScope cancellable([this] { monitor_.check(); });
    std::unique_ptr<Work> work = std::move(chain_);
    if (!work || !renew(*work)) {
        work = new_work(std::bind_front(&PipelineRun::compute, this));
        lower(*work);
    }
    if (std::ranges::none_of(work->actions, &Action::is_product))
        throw ArgumentError(
            "no step measures or writes, so this would produce nothing; name an output with -o");
    // Only lowering would give its warnings again.
    const bool lasts = renew && work->is_one_chain() && !monitor_.has_warned();
    deliver(*work);
    if (lasts) (chain_ = std::move(work))->drop_ends();
    monitor_.complete();
}

void PipelineRun::plan(const std::function<void(Work&)>& lower) {
    struct NeedsVoxels : std::exception {};
    const CancelScope cancellable([this] { monitor_.check(); });
    auto work = new_work([](Work& /*work*/, const AnyValue& /*goal*/) { throw NeedsVoxels(); });
    try {
        lower(*work);
    } catch (const NeedsVoxels&) {
        return;
    }
    // The sinks of steps tell their layouts only once they have begun, which would touch their files.
    if (std::ranges::count(work->actions, Action::Kind::write, &Action::kind) > 1) return;
    Kept kept = plan_for(0, *work, {}, join_device_ends(*work, options_));
    detail::compile_queue::finish();
    if (!kept.run->is_kept()) return;
    kept.run->set_aside(work->is_one_chain());
    kept_[0] = std::move(kept);
    if (work->is_one_chain() && !monitor_.has_warned()) (chain_ = std::move(work))->drop_ends();
}

std::unique_ptr<Work> PipelineRun::new_work(Work::Evaluator evaluator) {
    auto work = std::make_unique<Work>(monitor_, options_.scratch, std::move(evaluator));
    work->memory = budget_of(options_);
    work->hands_over_values = options_.on_report && !options_.reads_only_rows;
    work->largest_buffer = [this, own = work.get()] {
        const std::vector<Device> chosen = join_device_ends(*own, options_).devices;
        std::size_t bytes = SIZE_MAX;
        for (const Device& device : chosen.empty() ? Device::select() : chosen)
            bytes = std::min({bytes, device.info().max_allocation, device.info().memory / 4});
        return bytes;
    };
    return work;
}

void PipelineRun::deliver(Work& work) {
    std::vector<Sink*> open_sinks;
    try {
        monitor_.check();
        require_safe_outputs(work, options_.may_replace_input);
        const Readers readers = readers_of(work);
        const auto begin = [&](Sink& sink, VolumeInfo info) {
            info.readers = readers;
            open_sinks.emplace_back(&sink)->begin(info);
        };
        for (const Action& action : work.actions) {
            if (action.kind == Action::Kind::write) begin(*action.sink, written_by(action));
        }
        for (const std::shared_ptr<Sink>& sink : work.attached) begin(*sink, {});
        compute(work, {});
        for (Sink* sink : open_sinks) sink->flush();
        if (!options_.may_replace_input) require_no_foreign_files(work);
        std::stable_partition(open_sinks.begin(), open_sinks.end(),
                              [&](Sink* sink) { return lies_within_another(*sink, work); });
        monitor_.check();
        Workshop::begin_delivery();
        const CancelScope to_the_end({});
        for (; !open_sinks.empty(); open_sinks.pop_back()) open_sinks.back()->commit();
    } catch (...) {
        for (Sink* sink : open_sinks) sink->discard();
        throw;
    }
}

PipelineRun::Kept PipelineRun::plan_for(std::size_t turn, Work& work, const AnyValue& goal,
                                        const DeviceChoice& choice) {
    kept_.resize(std::max(kept_.size(), turn + 1));
    // A run that fails keeps nothing, since its passes may have stopped anywhere.
    Kept kept = std::move(kept_[turn]);
    const bool is_same = std::ranges::equal(kept.devices, choice.devices, transfer::same_queue);
    if (!kept.run || !is_same || !kept.run->adopt(work, goal)) {
        kept = {nullptr, 0, choice.devices};
        RunOptions options = options_;
        options.devices = choice.devices;
        const Resources resources = resources_for(options, needs_device(work, work.agenda(goal)), monitor_);
        kept.run = std::make_unique<GraphRun>(schedule_for(work, goal, resources), resources, work.scratch);
        if (kept.run->is_first_of_its_kind()) rehearse_other_methods(work, resources);
        const std::size_t most = goal ? resources.memory / 16 : resources.memory;
        if (plans_ == Plans::keep) kept.bytes = kept.run->keep(work, most).value_or(0);
        if (plans_ == Plans::keep)
            monitor_.log(kept.run->is_kept() ? "planned" : "planned, and too large to keep");
    }
    return kept;
}

void PipelineRun::compute(Work& work, const AnyValue& goal) {
    const std::size_t turn = turn_++;
    const DeviceChoice choice = join_device_ends(work, options_);
    Kept kept = plan_for(turn, work, goal, choice);
    if (goal) monitor_.hold_progress();
    kept.run->run(work, monitor_);
    if (goal) {
        monitor_.release_progress();
        take_over(work, kept.run->schedule());
        work.kept_bytes += kept.bytes;
    }
    if (kept.run->is_kept()) kept_[turn] = std::move(kept);
}

void evaluate_by_reading(Work& work, const AnyValue& goal) {
    for (const std::size_t number : work.agenda(goal)) {
        const Action& action = work.actions[number];
        if (!action.host || !action.host->uses_device()) continue;
        throw ArgumentError(
            "it needs whole volumes at once, so it cannot be distributed; run that step with volfilter on "
            "one machine");
    }
    if (needs_device(work, work.agenda(goal))) {
        throw ArgumentError(
            "it needs a computed volume whole before the work can be shared out; save that volume first");
    }
    const RunOptions options;
    Monitor monitor(options);
    const Resources resources = resources_for(options, false, monitor);
    GraphRun run(schedule_for(work, goal, resources), resources, work.scratch);
    run.run(work, monitor);
    take_over(work, run.schedule());
}

}  // namespace volfilter
