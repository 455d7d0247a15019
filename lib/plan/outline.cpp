#include "volfilter/outline.hpp"

#include <algorithm>

#include "graph/cyclic.hpp"
#include "plan/pass.hpp"
#include "stores/held_source.hpp"

namespace volfilter {
namespace {

/// The run itself will say it all again.
class Silence final : public Messages {
public:
    void warn(const std::string& /*message*/) override {}
    void report(const Report& /*report*/) override {}
    void check() override {}
};

}  // namespace

Outline::Outline(const Pipeline& pipeline, const VolumeInfo& input) {
    static Silence silence;
    Graph graph(silence);
    input_ = graph.input(slice_source(input, nullptr));
    graph.set_name("input", input_);
    result_ = input_;
    for (const Step& step : pipeline.steps()) result_ = step.lower(graph, result_);
    is_local_ = graph.actions().empty() && graph.room_handlers().empty();
}

Region Outline::needs(const Region& region) const {
    if (region.empty() || !result().whole().contains(region)) {
        throw ArgumentError("the region " + to_string(region) +
                            " is empty, or does not lie within the result's " + to_string(result().extent));
    }
    const Pass pass = Pass::over({result_}, [](const Node& node) { return node->source; });
    const auto input = std::ranges::find(pass.nodes, input_->source, &Pass::Node::source);
    if (!is_local_ || input == pass.nodes.end()) return input_->info.whole();
    std::vector<Region> regions;
    pass.regions_for(region, regions);
    return cyclic::unwrapped(regions[input - pass.nodes.begin()], input_->info.extent);
}

std::shared_ptr<Source> partial_source(VolumeInfo whole, const Volume& part, const Index& start) {
    if (part.info().frames() != whole.frames())
        throw ArgumentError("a part must have all of its volume's frames");
    const auto source = std::make_shared<HeldSource>(whole, Access::random);
    source->hold(part, start, 0);
    return part.extent() == whole.extent ? as_source(part.with_info(std::move(whole))) : source;
}

}  // namespace volfilter
