#include "plan/schedule.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "plan/estimate.hpp"
#include "stores/held_source.hpp"

namespace volfilter {
namespace {

bool has_grain(const NodeData& node) {
    return node.stage && has_grain(*node.stage);
}

class Splitter {
public:
    /// Every store is a file, until `housed` finds it a better place.
    Splitter(const Graph& graph, Cuts cuts, const Storekeeper& stores) {
        // Walking backwards, each node learns which passes evaluate it. A stored node is a pass of its own.
        std::map<Node, std::set<const void*>> passes_of;
        for (const Graph::Action& action : graph.actions()) {
            for (const Node& input : action.inputs) passes_of[input].insert(&action);
            // A sink that takes only a part has no room for whole cells.
            const Node& result = action.inputs.front();
            if (has_grain(*result) && action.region != result->info.whole()) cuts.insert(result);
        }
        for (auto next = graph.nodes().rbegin(); next != graph.nodes().rend(); ++next) {
            const Node& node = *next;
            std::set<const void*> passes = passes_of[node];
            const bool costly = node->stage || node->source->layout().access == Access::sequential;
            if ((passes.size() > 1 && costly) || (!passes.empty() && cuts.contains(node))) {
                stored_[node].store = stores.make_file(node->info);
                files.insert(stored_[node].store.get());
                passes = {node.get()};
            }
            for (const Node& input : node->inputs) passes_of[input].insert(passes.begin(), passes.end());
        }
        for (const Graph::Action& action : graph.actions()) add_pass(action, nullptr);
    }

    std::vector<Pass> passes;
    std::set<const Store*> files;

private:
    struct Stored {
        std::shared_ptr<Store> store;
        bool has_pass = false;
    };

    /// `storing` is the node that this pass is to compute for its store.
    void add_pass(const Graph::Action& action, const NodeData* storing) {
        Pass pass = Pass::over(action.inputs, [&](const Node& node) -> std::shared_ptr<Source> {
            const auto found = stored_.find(node);
            if (found == stored_.end() || node.get() == storing) return node->source;
            Stored& stored = found->second;
            if (!std::exchange(stored.has_pass, true))
                add_pass({{node}, nullptr, stored.store, node->info.whole()}, node.get());
            return stored.store;
        });
        pass.region = action.region;
        pass.sink = action.sink;
        pass.sink_layout = action.sink ? action.sink->layout() : Layout{};
        pass.reduction = action.reduction;
        passes.push_back(std::move(pass));
    }

    std::map<Node, Stored> stored_;
};

/// Moves the splitter's stores out of their files where there is room. Each takes its room from the pass that
/// writes it until the last that reads it.
std::vector<SplitPass> housed(const Splitter& split, Storekeeper& stores, const Target* only_target) {
    struct Place {
        std::shared_ptr<Store> store;
        const Pass* last_reader = nullptr;
    };
    const auto own = [&](const auto* end) {
        const auto* store = dynamic_cast<const Store*>(end);
        return split.files.contains(store) ? store : nullptr;
    };
    std::map<const Store*, Place> places;
    for (const Pass& pass : split.passes) {
        const Store* written = own(pass.sink.get());
        if (written != nullptr && only_target != nullptr && !pass.is_copy())
            places[written].store = stores.make_on(*only_target, written->info());
        for (const Pass::Node& node : pass.nodes) {
            if (const Store* read = own(node.source.get())) places[read].last_reader = &pass;
        }
    }

    std::vector<SplitPass> all;
    for (const Pass& original : split.passes) {
        Pass pass = original;
        if (const Store* written = own(pass.sink.get())) {
            std::shared_ptr<Store>& store = places[written].store;
            if (!store) store = stores.make(written->info());
            pass.sink = store;
            pass.sink_layout = pass.sink->layout();
        }
        const Storekeeper meanwhile = stores;
        for (Pass::Node& node : pass.nodes) {
            const Store* read = own(node.source.get());
            if (read == nullptr) continue;
            const Place& place = places[read];
            node = Pass::source_node(place.store);
            if (place.last_reader == &original) stores.release(*place.store);
        }
        all.push_back({std::move(pass), meanwhile});
    }
    return all;
}

bool reads_halo(const NodeData& node, std::size_t input) {
    const Extent& extent = node.info.extent;
    const Region middle{{extent.x / 2, extent.y / 2, extent.z / 2}, {1, 1, 1}};
    return has_grain(node) || voxel_count(node.stage->needs(input, middle).extent) > 1;
}

/// The passes that stand for `pass` once its ordered sources, its ordered sink, or both go through stores.
/// None if there is no such end to spill.
std::vector<Pass> with_spills(Pass pass, bool sources, bool sink, Storekeeper& stores) {
    std::vector<Pass> passes;
    for (Pass::Node& node : pass.nodes) {
        const bool is_held = dynamic_cast<const HeldSource*>(node.source.get()) != nullptr;
        if (!sources || !node.source || node.layout.access == Access::random || is_held) continue;
        const std::shared_ptr<Store> store = stores.make(*node.info);
        passes.push_back(Pass::copy(node.source, store));
        node = Pass::source_node(store);
    }
    if (sources && passes.empty()) return {};
    if (!sink) {
        passes.push_back(std::move(pass));
        return passes;
    }
    if (!pass.sink || pass.sink_layout.access == Access::random || pass.is_copy() || pass.only_frame)
        return {};
    const std::shared_ptr<Store> store = stores.make(pass.sink_info());
    Pass last = Pass::copy(store, pass.sink);
    pass.sink = store;
    pass.sink_layout = pass.sink->layout();
    passes.push_back(std::move(pass));
    passes.push_back(std::move(last));
    return passes;
}

constexpr std::array<std::pair<bool, bool>, 4> spill_choices{
    {{false, false}, {true, false}, {false, true}, {true, true}}};

}  // namespace

std::shared_ptr<Store> Storekeeper::make_on(const Target& target, const VolumeInfo& info) {
    const DeviceInfo& device = target.device.info();
    if (target.path != Path::buffer || device.shares_host_memory || info.frames() > 1 ||
        info.extent.x * info.extent.y >= std::int64_t{1} << 31 ||
        taken_ + info.bytes() > std::min({allowance_, device.memory / 8, device.max_allocation})) {
        return nullptr;
    }
    try {
        const RawBuffer buffer = transfer::working_buffer(target.device, info.bytes());
        taken_ += info.bytes();
        return std::make_shared<DeviceStore>(info, transfer::Voxels::packed(buffer, info.type, info.extent));
    } catch (const DeviceError& error) {
        if (!transfer::is_out_of_memory(error)) throw;
        return nullptr;
    }
}

std::shared_ptr<Store> Storekeeper::make(const VolumeInfo& info) {
    if (taken_ + info.bytes() > allowance_) return make_file(info);
    taken_ += info.bytes();
    return memory_store(info);
}

void Storekeeper::release(const Store& store) {
    const bool is_file = static_cast<const Source&>(store).layout().lending == Lending::mapped;
    if (!is_file) taken_ -= store.info().bytes();
}

Cuts cuts_every(const Graph& graph, int span) {
    Cuts cuts;
    std::map<Node, int> halos;  // in a row, since the last cut
    for (const Node& node : graph.nodes()) {
        int most = 0;
        for (std::size_t i = 0; i < node->inputs.size(); ++i) {
            const Node& input = node->inputs[i];
            const int own = reads_halo(*node, i) ? 1 : 0;
            if (halos[input] + own > span || (span == 1 && has_grain(*input))) {
                cuts.insert(input);
                halos[input] = 0;
            }
            most = std::max(most, halos[input] + own);
        }
        halos[node] = most;
    }
    return cuts;
}

std::vector<SplitPass> split_into_passes(const Graph& graph, const Cuts& cuts, Storekeeper stores,
                                         const Target* only_target) {
    return housed(Splitter(graph, cuts, stores), stores, only_target);
}

std::optional<Schedule> schedule_pass(const Pass& pass, const Resources& resources,
                                      const Storekeeper& stores) {
    std::optional<Schedule> best;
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
        Schedule schedule;
        double seconds = 0;
        for (const Pass& part : passes) {
            std::optional<Plan> plan = plan_pass(part, left);
            if (!plan) break;
            seconds += plan->seconds;
            schedule.push_back({part, std::move(*plan)});
        }
        // A spill takes room that the estimate does not see, so it has to gain clearly.
        if (passes.empty() || schedule.size() < passes.size() || (best && 1.2 * seconds >= best_seconds))
            continue;
        best = std::move(schedule);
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
