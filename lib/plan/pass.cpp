#include "plan/pass.hpp"

#include <algorithm>
#include <tuple>

#include "core/affine.hpp"
#include "core/history.hpp"
#include "core/tiling.hpp"
#include "graph/cyclic.hpp"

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

/// A volume of the graph as a pass takes it: whole, or in one channel.
struct Taken {
    const NodeData* node;
    std::optional<std::int64_t> channel{};

    bool operator<(const Taken& other) const {
        return std::tie(node, channel) < std::tie(other.node, other.channel);
    }
};

}  // namespace

void Pass::Node::read_from(std::shared_ptr<Source> from) {
    layout = from->layout();
    store = as_store(from);
    source = std::move(from);
}

Pass Pass::over(const std::vector<volfilter::Node>& results,
                const std::function<bool(const volfilter::Node&)>& is_stored) {
    Pass pass;
    pass.region = results.front()->info.whole();
    std::map<Taken, std::size_t> places;
    // A chain may be many thousands of stages long, so this keeps its own stack.
    using Open = std::pair<volfilter::Node, std::optional<std::int64_t>>;
    const auto opened = [&](const volfilter::Node& node, std::optional<std::int64_t> channel) {
        if (node->info.channels == 1) channel.reset();
        if (!node->is_view || is_stored(node)) return Open{node, channel};
        return Open{node->inputs.front(), node->channel ? node->channel : channel};
    };
    const auto key_of = [](const Open& open) { return Taken{open.first.get(), open.second}; };
    for (const volfilter::Node& result : results) {
        for (std::vector open{opened(result, {})}; !open.empty();) {
            const auto [node, channel] = open.back();
            if (places.contains(key_of(open.back()))) {
                open.pop_back();
                continue;
            }
            const VolumeInfo& info = node->info;
            Node added{.number = node->number,
                       .info = {info.extent, info.type, {}, info.times, channel ? 1 : info.channels},
                       .components = node->components,
                       .channel = channel,
                       .step = node->step,
                       .is_stored = is_stored(node)};
            const std::size_t depth = open.size();
            for (std::size_t i = 0; !added.is_stored && i < node->inputs.size() && open.size() == depth;
                 ++i) {
                const Open input = opened(node->inputs[i], channel);
                const auto known = places.find(key_of(input));
                known == places.end() ? open.push_back(input) : added.inputs.push_back(known->second);
            }
            if (open.size() > depth) continue;
            if (!added.is_stored && node->source) added.read_from(node->source);
            if (!added.is_stored) added.stage = node->stage;
            added.has_grain = added.stage && has_grain(*added.stage);
            places[key_of(open.back())] = pass.nodes.size();
            pass.nodes.push_back(std::move(added));
        }
        pass.results.push_back(places[key_of(opened(result, {}))]);
    }
    return pass;
}

Pass Pass::copy(Node from) {
    const VolumeInfo& all = from.source->info();
    from.info = {all.extent, all.type, {}, all.times, all.channels};
    from.components = 1;
    from.channel.reset();
    return {.nodes = {std::move(from)}, .results = {0}, .region = all.whole()};
}

void Pass::write_to(std::shared_ptr<Sink> to) {
    sink_layout = to->layout();
    store = as_store(to);
    sink = std::move(to);
}

void Pass::bind(const Work& work, const Action& action) {
    for (Node& node : nodes) {
        if (node.is_stored) continue;
        const NodeData& data = *work.nodes[node.number];
        node.stage = data.stage;
        if (data.source) node.read_from(data.source);
    }
    if (stores) return;
    reduction = action.reduction;
    if (action.sink) write_to(action.sink);
}

void Pass::unbind() {
    for (Node& node : nodes) {
        if (node.is_stored) continue;
        node.stage = nullptr;
        node.source = nullptr;
    }
    reduction = nullptr;
    if (!stores) sink = nullptr;
}

VolumeInfo cropped(VolumeInfo info, const Region& region) {
    if (region.extent != info.extent)
        History::of(info).regridded_by(shift_by(Index{} - region.start)).store(info);
    info.extent = region.extent;
    if (region.start != Index{}) info.geometry = info.geometry.starting_at(region.start);
    return info;
}

VolumeInfo written_by(const Action& write) {
    const VolumeInfo& whole = write.volumes.front()->info;
    return write.sink_holds_whole ? whole : cropped(whole, write.region);
}

std::int64_t Pass::frame_of(std::size_t node, std::int64_t frame) const {
    const VolumeInfo& own = nodes[node].info;
    const std::int64_t times = result_info().times;
    return nodes[node].channel.value_or(frame / times % own.channels) * own.times + frame % times % own.times;
}

void Pass::regions_for(const Region& brick, std::vector<Region>& regions) const {
    regions.assign(nodes.size(), Region{});
    const auto require = [&](std::size_t index, const Region& needed) {
        const Extent& volume = nodes[index].info.extent;
        Region& region = regions[index];
        const Region more = cyclic::normalized(needed, volume);
        region = region.empty() ? more : cyclic::hull(region, more, volume);
    };
    for (std::size_t i = 0; i < results.size(); ++i)
        require(results[i], reduction ? reduction->needs(i, brick) : brick);

    for (std::size_t index = nodes.size(); index-- > 0;) {
        const Node& node = nodes[index];
        const Extent& volume = node.info.extent;
        // Part of a texture is copied to a buffer in one piece.
        if (node.store != nullptr && node.store->voxels() != nullptr) {
            regions[index] = cyclic::unwrapped(regions[index], volume);
        }
        if (!node.stage) continue;
        if (node.has_grain)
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
