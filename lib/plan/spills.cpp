#include "plan/spills.hpp"

#include <algorithm>
#include <map>

#include "plan/estimate.hpp"

namespace volfilter {
namespace {

/// The passes that stand for `pass` once its ordered sources, its ordered sink, or both go through stores.
/// None if there is no such end to spill.
std::vector<Pass> with_spills(Pass pass, bool sources, bool sink, Storekeeper& stores) {
    std::vector<Pass> passes;
    std::map<std::size_t, std::shared_ptr<Store>> spilled;  // once for all the channels that are read
    for (Pass::Node& node : pass.nodes) {
        if (!sources || !node.source || node.layout.access == Access::random || node.is_stored) continue;
        std::shared_ptr<Store>& store = spilled[node.number];
        if (!store) {
            Pass& copy = passes.emplace_back(Pass::copy(node));
            copy.stores = node.number;
            copy.write_to(store = stores.make(copy.sink_info()).front());
        }
        node.is_stored = true;
        node.read_from(store);
    }
    if (sources && passes.empty()) return {};
    if (!sink) {
        passes.push_back(std::move(pass));
        return passes;
    }
    if (!pass.sink || pass.sink_layout.access == Access::random || pass.is_copy() || pass.only_frame)
        return {};
    const std::shared_ptr<Store> store = stores.make(pass.sink_info()).front();
    Pass::Node result{.number = pass.result().number, .info = {}, .is_stored = true};
    result.read_from(store);
    Pass last = Pass::copy(result);
    last.write_to(pass.sink);
    pass.stores = result.number;
    pass.write_to(store);
    passes.push_back(std::move(pass));
    passes.push_back(std::move(last));
    return passes;
}

constexpr std::array<std::pair<bool, bool>, 4> spill_choices{
    {{false, false}, {true, false}, {false, true}, {true, true}}};

}  // namespace

std::optional<PlannedPasses> plan_with_spills(const Pass& pass, const Resources& resources,
                                              const Storekeeper& stores) {
    std::optional<PlannedPasses> best;
    double best_seconds = 0;
    for (const auto& [sources, sink] : spill_choices) {
        Storekeeper trial = stores;
        const std::vector<Pass> passes = with_spills(pass, sources, sink, trial);
        // To plan a copy of a vast source could itself take longer than reading the part that is needed.
        double least = 0;
        for (const Pass& part : passes) least += part.is_copy() ? least_copy_seconds(part) : 0;
        if (best && least >= best_seconds) continue;
        // A spill ends with its pass, so it may use all the room that the run's other stores leave.
        Resources left = resources;
        left.memory -= std::min(trial.bytes_in_memory(), left.memory);
        PlannedPasses planned;
        double seconds = 0;
        for (const Pass& part : passes) {
            std::optional<Plan> plan = plan_pass(part, left);
            if (!plan) break;
            seconds += plan->seconds;
            planned.push_back({part, std::move(*plan), trial.bytes_in_memory()});
        }
        // A spill takes room that the estimate does not see, so it has to gain clearly.
        if (passes.empty() || planned.size() < passes.size() || (best && 1.2 * seconds >= best_seconds))
            continue;
        best = std::move(planned);
        best_seconds = seconds;
    }
    return best;
}

std::size_t least_memory_with_spills(const Pass& pass, const Resources& resources) {
    std::size_t least = impossible;
    for (const auto& [sources, sink] : spill_choices) {
        Storekeeper files(0, {});
        const std::vector<Pass> passes = with_spills(pass, sources, sink, files);
        std::size_t most = passes.empty() ? impossible : 0;
        for (const Pass& part : passes) most = std::max(most, least_memory(part, resources));
        least = std::min(least, most);
    }
    return least;
}

}  // namespace volfilter
