#include "volfilter/outline.hpp"

#include <algorithm>

#include "pipeline/cyclic.hpp"
#include "pipeline/pass.hpp"

namespace volfilter {
namespace {

/// The run itself will say it all again.
class Silence final : public Messages {
public:
    void warn(const std::string& /*message*/) override {}
    void report(const Report& /*report*/) override {}
    void check() override {}
};

class PartialSource final : public Source {
public:
    PartialSource(VolumeInfo whole, Volume part, const Index& start)
        : info_(std::move(whole)), part_(std::move(part)), held_{start, part_.extent()} {}

    const VolumeInfo& info() const override { return info_; }

    void read(std::int64_t frame, const Region& region, const VoxelSpan& into) override {
        for (std::int64_t z = 0; z < into.extent.z && !held_.contains(region); ++z) {
            for (std::int64_t y = 0; y < into.extent.y; ++y)
                std::fill_n(into.row(y, z), into.row_bytes(), std::byte{});
        }
        const Region common = intersection(region, held_);
        if (common.empty()) return;
        copy_voxels(part_.frame(frame).part({common.start - held_.start, common.extent}),
                    into.part({common.start - region.start, common.extent}));
    }

private:
    VolumeInfo info_;
    Volume part_;
    Region held_;
};

/// Adds a node to the pass, after all that it comes from, and returns its place.
std::size_t add_with_inputs(const Node& node, Pass& pass, std::map<Node, std::size_t>& places) {
    if (const auto found = places.find(node); found != places.end()) return found->second;
    Pass::Node added{.info = {node, &node->info}, .stage = node->stage};
    for (const Node& input : node->inputs) added.inputs.push_back(add_with_inputs(input, pass, places));
    pass.nodes.push_back(std::move(added));
    return places[node] = pass.nodes.size() - 1;
}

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
    Pass pass;
    std::map<Node, std::size_t> places;
    pass.results = {add_with_inputs(result_, pass, places)};
    if (!is_local_ || !places.contains(input_)) return input_->info.whole();
    std::vector<Region> regions;
    pass.regions_for(region, regions);
    return cyclic::unwrapped(regions[places[input_]], input_->info.extent);
}

std::shared_ptr<Source> partial_source(VolumeInfo whole, Volume part, const Index& start) {
    if (part.empty() || part.type() != whole.type || part.info().frames() != whole.frames() ||
        !whole.whole().contains({start, part.extent()})) {
        throw ArgumentError("a part must lie within its volume, and have the same type and frames");
    }
    if (part.extent() == whole.extent) return as_source(part.with_info(std::move(whole)));
    return std::make_shared<PartialSource>(std::move(whole), std::move(part), start);
}

}  // namespace volfilter
