#include "volfilter/graph.hpp"

#include <fmt/core.h>

#include "pipeline/real_values.hpp"

namespace volfilter {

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
    for (const Node& input : inputs) {
        const VolumeInfo& info = input->info;
        if ((info.times != 1 && info.times != output.times) ||
            (info.channels != 1 && info.channels != output.channels)) {
            throw Error(
                fmt::format("{}: a volume of {} time points and {} channels cannot serve one of {} and {}",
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

Node Graph::named(const std::string& name) const {
    const auto found = names_.find(name);
    if (found == names_.end()) {
        throw ArgumentError(
            fmt::format("no volume is named @{0}; for a file of that name, write ./@{0}", name));
    }
    return found->second;
}

}  // namespace volfilter
