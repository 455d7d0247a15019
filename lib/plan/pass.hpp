#pragma once

#include <memory>
#include <string>
#include <vector>

#include "graph/work.hpp"
#include "stores/store.hpp"

namespace volfilter {

/// The description of a part of a volume.
VolumeInfo cropped(VolumeInfo info, const Region& region);

/// What the sink of a write is begun with.
VolumeInfo written_by(const Action& write);

/// In memory, a row of voxels is one row of each component in turn. So that is where a region lies.
inline Region in_rows(Region region, int components) {
    region.start.y *= components;
    region.extent.y *= components;
    return region;
}

/// One trip over the bricks of a region: sources, the stages between them, and a sink or a reduction.
struct Pass {
    /// A volume of the graph, or one channel of it.
    struct Node {
        /// The graph's for it.
        std::size_t number = 0;
        /// Its size and type alone.
        VolumeInfo info;
        int components = 1;
        std::optional<std::int64_t> channel{};
        std::string step{};

        std::shared_ptr<const MapStage> stage{};
        bool has_grain = false;
        std::vector<std::size_t> inputs{};

        /// Whether an earlier pass has put it aside. Its source is then the plan's own.
        bool is_stored = false;
        std::shared_ptr<Source> source{};
        Layout layout{};
        const Store* store = nullptr;  ///< the source, if it is one

        void read_from(std::shared_ptr<Source> from);
        Region rows_of(const Region& region) const { return in_rows(region, components); }
        Extent rows_of(const Extent& extent) const { return rows_of(Region{{}, extent}).extent; }
    };

    /// Every node comes after its inputs.
    std::vector<Node> nodes;
    /// What the sink, or the reduction, is given.
    std::vector<std::size_t> results;
    Region region;
    /// The number of the graph's volume that it puts aside, if it does. Its sink is then the plan's own.
    std::optional<std::size_t> stores{};
    std::shared_ptr<Sink> sink{};
    Layout sink_layout{};
    bool sink_holds_whole = false;
    Store* store = nullptr;  ///< the sink, if it is one
    std::shared_ptr<Reduction> reduction{};
    /// Whether it is repeated until nothing changes, which takes a round for each brick that a change
    /// crosses.
    bool settles = false;
    /// Empty for all frames.
    std::optional<std::int64_t> only_frame{};

    /// Computes the whole of `results`, for no sink and no reduction yet. Where `is_stored` says so, a volume
    /// is read from a source that is yet to be given.
    static Pass over(const std::vector<volfilter::Node>& results,
                     const std::function<bool(const volfilter::Node&)>& is_stored);
    /// Moves all frames of a node's source, or its rows if it has components, into a sink yet to be given.
    static Pass copy(Node from);

    void write_to(std::shared_ptr<Sink> to);
    /// Takes the stages and the caller's ends from a graph of the same shape as its own.
    void bind(const Work& work, const Action& action);
    /// Lets go of those.
    void unbind();

    const Node& result() const { return nodes[results.front()]; }
    const VolumeInfo& result_info() const { return result().info; }
    std::int64_t frames() const { return only_frame ? 1 : result_info().frames(); }
    /// The voxels of the result that the sink has room for.
    Region sink_region() const { return sink_holds_whole ? result_info().whole() : region; }
    /// Their rows.
    VolumeInfo sink_info() const { return cropped(result_info(), result().rows_of(sink_region())); }
    /// A brick of the result, among those.
    Region in_sink(const Region& brick) const {
        return result().rows_of(Region{brick.start - sink_region().start, brick.extent});
    }
    /// A copy runs on the host alone.
    bool is_copy() const { return !reduction && nodes.size() == 1; }
    /// The frame of a node's volume that serves a frame of the result.
    std::int64_t frame_of(std::size_t node, std::int64_t frame) const;

    /// The cyclic region of each node that a brick of the result needs.
    void regions_for(const Region& brick, std::vector<Region>& regions) const;
    /// "median, gaussian"
    std::string name() const;
};

}  // namespace volfilter
