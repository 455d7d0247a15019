#include "volfilter/graph.hpp"

#include <fmt/core.h>

#include <set>

#include "core/text.hpp"
#include "graph/collector.hpp"
#include "graph/real_values.hpp"
#include "platform/system.hpp"

namespace volfilter {

Graph::Graph(Messages& messages, const std::string& scratch)
    : messages_(messages), scratch_(system::scratch_folder(scratch)) {}

Node Graph::input(const std::shared_ptr<Source>& source) {
    if (!source) throw ArgumentError("the source is a null pointer");
    Node& node = sources_[source];
    if (!node) node = input_as_it_is(native_values(source));
    return node;
}

Node Graph::input_as_it_is(const std::shared_ptr<Source>& source) {
    source->info().validate();
    return nodes_.emplace_back(std::make_shared<NodeData>(NodeData{source->info(), source}));
}

Node Graph::map(std::shared_ptr<const MapStage> stage, std::vector<Node> inputs, VolumeInfo output) {
    output.validate();
    if (inputs.empty() || !is_native(output.type)) {
        throw ArgumentError("a stage takes at least one volume, and gives one of a native type");
    }
    if (nodes_.size() - sources_.size() >= max_stages)
        throw ArgumentError(
            fmt::format("a pipeline has at most {} stages, with all its iterations", max_stages));
    for (const Node& input : inputs) {
        const VolumeInfo& info = input->info;
        if ((info.times != 1 && info.times != output.times) ||
            (info.channels != 1 && info.channels != output.channels)) {
            throw VolumeError(
                fmt::format("{}: the second volume has {} time point(s) and {} channel(s), and the first {} "
                            "and {}; it needs as many, or one",
                            step_, info.times, info.channels, output.times, output.channels));
        }
    }
    return nodes_.emplace_back(std::make_shared<NodeData>(
        NodeData{std::move(output), nullptr, std::move(stage), std::move(inputs), step_}));
}

void Graph::reduce(std::shared_ptr<Reduction> reduction, std::vector<Node> inputs) {
    const Region whole = inputs.at(0)->info.whole();
    actions_.push_back({std::move(inputs), std::move(reduction), nullptr, whole});
}

void Graph::write(const Node& node, std::shared_ptr<Sink> sink, const std::optional<Region>& region) {
    const Region whole = node->info.whole();
    if (region && (region->empty() || !whole.contains(*region))) {
        throw ArgumentError(fmt::format("the region {} is empty, or does not lie within the result's {}",
                                        to_string(*region), to_string(whole.extent)));
    }
    actions_.push_back({{node}, nullptr, std::move(sink), region.value_or(whole)});
}

void Graph::drop_unused_work() {
    std::set<const Reduction*> relied_on;
    const auto note = [&](const Stage* stage) {
        if (stage == nullptr) return;
        for (const Reduction* reduction : stage->relies_on()) relied_on.insert(reduction);
    };
    std::set<Node> needed;
    std::set<const Source*> read;
    // A stage relies only on reductions that were added before it.
    for (auto action = actions_.end(); action != actions_.begin();) {
        const Reduction* reduction = (--action)->reduction.get();
        const auto* collector = dynamic_cast<const Collector*>(action->sink.get());
        if ((reduction != nullptr && !reduction->reports() && !relied_on.contains(reduction)) ||
            (collector != nullptr && !read.contains(collector->result()))) {
            action = actions_.erase(action);
            continue;
        }
        note(reduction);
        for (std::vector<Node> open = action->inputs; !open.empty();) {
            const Node node = open.back();
            open.pop_back();
            if (!needed.insert(node).second) continue;
            note(node->stage.get());
            read.insert(node->source.get());
            open.insert(open.end(), node->inputs.begin(), node->inputs.end());
        }
    }
}

Node Graph::named(const std::string& name) const {
    if (const auto found = names_.find(name); found != names_.end()) return found->second;
    std::vector<std::string> known;
    for (const auto& entry : names_) known.push_back("@" + entry.first);
    const std::string nearest = text::suggestion("@" + name, known);
    throw ArgumentError(
        fmt::format("no volume is named @{}{}", name,
                    nearest.empty() ? fmt::format("; put 'as {0}' earlier or, for a file, write ./@{0}", name)
                                    : nearest));
}

}  // namespace volfilter
