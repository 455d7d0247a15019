#include "plan/pass.hpp"

#include <algorithm>

#include "core/tiling.hpp"
#include "graph/cyclic.hpp"
#include "stores/store.hpp"

namespace volfilter {
namespace {

Region whole_cells(Region region, const Extent& cell, const Extent& volume) {
    for (int axis = 0; axis < 3; ++axis) {
        const std::int64_t end = std::min(round_up(region.end()[axis], cell[axis]), volume[axis]);
        region.start[axis] -= region.start[axis] % cell[axis];
        region.extent[axis] = end - region.start[axis];
    }
    return region;
}

}  // namespace

Pass::Node Pass::source_node(std::shared_ptr<Source> source) {
    Node node{{source, &source->info()}};
    node.layout = source->layout();
    node.source = std::move(source);
    return node;
}

Pass Pass::over(const std::vector<volfilter::Node>& results,
                const std::function<std::shared_ptr<Source>(const volfilter::Node&)>& source_of) {
    Pass pass;
    pass.region = results.front()->info.whole();
    std::map<volfilter::Node, std::size_t> places;
    // A chain may be many thousands of stages long, so this keeps its own stack.
    for (const volfilter::Node& result : results) {
        for (std::vector open{result}; !open.empty();) {
            const volfilter::Node node = open.back();
            if (!places.contains(node)) {
                std::shared_ptr<Source> source = source_of(node);
                const auto missing = std::ranges::find_if(
                    node->inputs, [&](const auto& input) { return !places.contains(input); });
                if (!source && missing != node->inputs.end()) {
                    open.push_back(*missing);
                    continue;
                }
                Node added{{node, &node->info}, nullptr, node->stage, {}, node->step};
                for (std::size_t i = 0; !source && i < node->inputs.size(); ++i)
                    added.inputs.push_back(places[node->inputs[i]]);
                places[node] = pass.nodes.size();
                pass.nodes.push_back(source ? source_node(std::move(source)) : std::move(added));
            }
            open.pop_back();
        }
        pass.results.push_back(places[result]);
    }
    return pass;
}

Pass Pass::copy(std::shared_ptr<Source> source, std::shared_ptr<Sink> sink) {
    const Region whole = source->info().whole();
    const Layout layout = sink->layout();
    return {{source_node(std::move(source))}, {0}, whole, std::move(sink), layout, nullptr};
}

VolumeInfo cropped(VolumeInfo info, const Region& region) {
    info.extent = region.extent;
    if (region.start != Index{}) info.geometry = info.geometry.starting_at(region.start);
    return info;
}

std::int64_t Pass::frame_of(std::size_t node, std::int64_t frame) const {
    const VolumeInfo& own = *nodes[node].info;
    const std::int64_t times = result_info().times;
    return frame / times % own.channels * own.times + frame % times % own.times;
}

void Pass::regions_for(const Region& brick, std::vector<Region>& regions) const {
    regions.assign(nodes.size(), Region{});
    const auto require = [&](std::size_t index, const Region& needed) {
        const Extent& volume = nodes[index].info->extent;
        Region& region = regions[index];
        const Region more = cyclic::normalized(needed, volume);
        region = region.empty() ? more : cyclic::hull(region, more, volume);
    };
    for (std::size_t i = 0; i < results.size(); ++i)
        require(results[i], reduction ? reduction->needs(i, brick) : brick);

    for (std::size_t index = nodes.size(); index-- > 0;) {
        const Node& node = nodes[index];
        const Extent& volume = node.info->extent;
        // Part of a texture is copied to a buffer in one piece.
        if (dynamic_cast<const DeviceStore*>(node.source.get()) != nullptr) {
            regions[index] = cyclic::unwrapped(regions[index], volume);
        }
        if (!node.stage) continue;
        if (has_grain(*node.stage))
            regions[index] =
                whole_cells(cyclic::unwrapped(regions[index], volume), node.stage->grain(), volume);
        for (const cyclic::Piece& piece : cyclic::pieces(regions[index], volume)) {
            for (std::size_t i = 0; i < node.inputs.size(); ++i)
                require(node.inputs[i], node.stage->needs(i, piece.region));
        }
    }
}

std::string Pass::name() const {
    std::string text;
    const std::string* last = nullptr;
    for (const Node& node : nodes) {
        if (!node.stage || (last != nullptr && *last == node.step)) continue;
        text += (last == nullptr ? "" : ", ") + node.step;
        last = &node.step;
    }
    if (reduction) return text.empty() ? "measure" : text + ", measure";
    return text.empty() ? "copy" : text;
}

}  // namespace volfilter
