#include "plan/split.hpp"

#include <algorithm>

namespace volfilter {
namespace {

/// Whether it is computed, or read from a source whose order is at least so strict.
bool is_costly(const NodeData& node, Access strict) {
    return node.stage || (node.source && node.source->layout().access >= strict);
}

class Splitter {
public:
    Splitter(const Work& work, const Agenda& agenda, Cuts cuts, Sharing sharing)
        : work_(work), is_stored_(work.nodes.size()), has_pass_(work.nodes.size()) {
        choose_stores(agenda, std::move(cuts), sharing);
        for (const std::size_t action : agenda) add(action);
    }

    std::vector<SplitAction> split;

private:
    /// A pass that computes a volume, and the first volume of the innermost loop around that pass, or 0.
    using Reader = std::pair<const void*, std::size_t>;

    void choose_stores(const Agenda& agenda, Cuts cuts, Sharing sharing) {
        std::vector<std::set<Reader>> readers(work_.nodes.size());
        std::vector<std::size_t> loops{0};
        std::int64_t most_wanted = 0;
        for (const std::size_t number : agenda) {
            const Action& action = work_.actions[number];
            for (const Node& volume : action.volumes) readers[volume->number].emplace(&action, loops.back());
            if (action.kind == Action::Kind::begin_loop) loops.push_back(action.loop->first_node);
            if (action.kind == Action::Kind::end_loop) loops.pop_back();
            if (action.volumes.empty()) continue;
            most_wanted = std::max(most_wanted, voxel_count(action.region.extent));
            if (action.loop) {
                for (const Node& carried : {action.loop->state, action.loop->result})
                    is_stored_[carried->number] = has_pass_[carried->number] = true;
            }
            // A sink that takes only a part has no room for whole cells.
            const Node& result = action.volumes.front();
            const Node& computed = result->is_view ? result->inputs.front() : result;
            if (computed->stage && has_grain(*computed->stage) && action.region != result->info.whole())
                cuts.insert(result->number);
        }
        // Walking backwards, each volume learns which passes compute it. A stored one is a pass of its own.
        for (std::size_t number = work_.nodes.size(); number-- > 0;) {
            const NodeData& node = *work_.nodes[number];
            std::set<Reader> own = std::move(readers[number]);
            if (own.empty()) continue;
            const auto comes_later = [&](const Reader& reader) { return reader.second > number; };
            const bool is_repeated =
                is_costly(node, Access::chunked) && std::ranges::any_of(own, comes_later);
            const bool is_shared =
                sharing == Sharing::store && own.size() > 1 && is_costly(node, Access::sequential);
            if (is_shared || is_repeated || cuts.contains(number)) {
                is_stored_[number] = true;
                own = {{&node, loop_around(number, agenda)}};
            }
            // Each channel would compute all components again. That is the lesser cost where little is read.
            if (sharing == Sharing::store &&
                dynamic_cast<const PicksComponent*>(node.stage.get()) != nullptr &&
                !node.inputs.front()->inputs.empty() && voxel_count(node.info.extent) <= most_wanted)
                cuts.insert(node.inputs.front()->number);
            for (const Node& input : node.inputs) readers[input->number].insert(own.begin(), own.end());
        }
    }

    /// The first volume of the innermost loop in whose body a volume was made, or 0.
    std::size_t loop_around(std::size_t node, const Agenda& agenda) const {
        std::size_t first = 0;
        for (const std::size_t action : agenda) {
            const Loop* loop = work_.actions[action].loop.get();
            if (loop != nullptr && loop->first_node <= node && node < loop->end_node)
                first = std::max(first, loop->first_node);
        }
        return first;
    }

    void add(std::size_t number) {
        const Action& action = work_.actions[number];
        split.push_back({number});
        if (!action.volumes.empty()) {
            Pass pass = pass_over(action.volumes, nullptr);
            pass.region = action.region;
            pass.sink_holds_whole = action.sink_holds_whole;
            pass.reduction = action.reduction;
            if (action.sink) pass.write_to(action.sink);
            const bool begins = action.kind == Action::Kind::begin_loop;
            pass.settles = action.loop && action.loop->settles && !begins;
            if (action.loop) pass.stores = (begins ? action.loop->state : action.loop->result)->number;
            split.back().passes.push_back(std::move(pass));
        }
        if (action.kind == Action::Kind::begin_loop) open_loops_.push_back(split.size() - 1);
        if (action.kind == Action::Kind::end_loop) open_loops_.pop_back();
    }

    /// `storing` is the volume that this pass is to compute for its store.
    Pass pass_over(const std::vector<Node>& results, const NodeData* storing) {
        return Pass::over(results, [&](const Node& node) {
            if (!is_stored_[node->number] || node.get() == storing) return false;
            if (has_pass_[node->number]) return true;
            has_pass_[node->number] = true;
            Pass pass = pass_over({node}, node.get());
            pass.stores = node->number;
            split[action_for(node->number)].passes.push_back(std::move(pass));
            return true;
        });
    }

    /// What is the same in every round of a loop is put aside when that loop begins.
    std::size_t action_for(std::size_t node) const {
        for (const std::size_t begin : open_loops_) {
            if (work_.actions[split[begin].action].loop->first_node > node) return begin;
        }
        return split.size() - 1;
    }

    const Work& work_;
    std::vector<bool> is_stored_;
    std::vector<bool> has_pass_;
    std::vector<std::size_t> open_loops_;  // their beginnings in `split`, the outermost first
};

}  // namespace

std::vector<SplitAction> split_into_passes(const Work& work, const Agenda& agenda, Cuts cuts,
                                           Sharing sharing) {
    return Splitter(work, agenda, std::move(cuts), sharing).split;
}

}  // namespace volfilter
