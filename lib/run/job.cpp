#include "run/job.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "core/cancelling.hpp"
#include "core/text.hpp"
#include "graph/collector.hpp"
#include "platform/workshop.hpp"
#include "run/on_device.hpp"
#include "run/runner.hpp"
#include "run/safe_outputs.hpp"

namespace volfilter {
namespace {

bool needs_device(const Graph& graph) {
    return std::any_of(graph.actions().begin(), graph.actions().end(), [](const Graph::Action& action) {
        return action.reduction || action.inputs.front()->stage;
    });
}

/// What the sources and sinks hold for themselves, all through the run.
std::size_t working_memory_of(const Graph& graph) {
    std::size_t bytes = 0;
    for (const Node& node : graph.nodes()) bytes += node->source ? node->source->layout().working_memory : 0;
    for (const Graph::Action& action : graph.actions())
        bytes += action.sink ? action.sink->layout().working_memory : 0;
    return bytes;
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
          scratch_(graph.scratch()),
          runner_(options, needs_device(graph), scratch_, monitor),
          resources_(runner_.resources) {}

    void run() { runner_.run(roomiest_schedule()); }

private:
    Schedule roomiest_schedule() {
        const std::size_t of_the_ends = working_memory_of(lowered_);
        const std::size_t all =
            lowered_.room_handlers().empty() ? 0 : runner_.budget - std::min(of_the_ends, runner_.budget);
        for (const std::size_t room : {all, all / 4, all / 16, all / 64, std::size_t{0}}) {
            reserved_ = of_the_ends + offer(room);
            graph_.emplace(lowered_).drop_unused_work();
            resources_.memory = runner_.budget - std::min(reserved_, runner_.budget);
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
        for (const Node& node : graph_->nodes()) runner_.require_textures(node->stage.get(), node->step);
        const auto [name, needed] = hungriest_pass(cuts_every(*graph_, 1));
        if (needed == impossible) runner_.refuse_halo(name);
        const std::size_t least = needed + reserved_;
        for (const Graph::Action& action : graph_->actions()) {
            const auto* collector = dynamic_cast<const Collector*>(action.sink.get());
            const std::size_t held = collector != nullptr ? collector->layout().working_memory : 0;
            if (held <= least / 4) continue;
            throw BudgetError(
                fmt::format("{} holds its whole volume in host memory, which takes {}; {} is too "
                            "little, and this job needs at least --memory {}",
                            collector->step(), text::format_bytes(held), text::format_bytes(runner_.budget),
                            text::format_bytes(least)),
                least);
        }
        runner_.refuse_budget(least);
    }

    const Graph& lowered_;
    std::optional<Graph> graph_;  ///< without the work that the room has made needless
    std::size_t reserved_ = 0;
    std::filesystem::path scratch_;
    Runner runner_;
    Resources& resources_;
};

}  // namespace

void run_graph(const Graph& graph, const RunOptions& options, Monitor& monitor) {
    std::vector<Sink*> open_sinks;
    try {
        monitor.check();
        require_safe_outputs(graph, options.may_replace_input);
        const Readers readers = readers_of(graph);
        const auto begin = [&](Sink& sink, VolumeInfo info) {
            info.readers = readers;
            open_sinks.emplace_back(&sink)->begin(info);
        };
        for (const Graph::Action& action : graph.actions()) {
            if (action.sink) begin(*action.sink, cropped(action.inputs.front()->info, action.region));
        }
        for (const std::shared_ptr<Sink>& sink : graph.attached()) begin(*sink, {});
        Job(graph, join_device_ends(graph, options), monitor).run();
        for (Sink* sink : open_sinks) sink->flush();
        if (!options.may_replace_input) require_no_foreign_files(graph);
        monitor.check();
        Workshop::begin_delivery();
        const CancelScope to_the_end({});
        for (; !open_sinks.empty(); open_sinks.pop_back()) open_sinks.back()->commit();
    } catch (...) {
        for (Sink* sink : open_sinks) sink->discard();
        throw;
    }
    monitor.complete();
}

}  // namespace volfilter
