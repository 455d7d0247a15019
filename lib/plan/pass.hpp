#pragma once

#include <memory>
#include <string>
#include <vector>

#include "volfilter/graph.hpp"

namespace volfilter {

/// The description of a part of a volume.
VolumeInfo cropped(VolumeInfo info, const Region& region);

inline bool has_grain(const Stage& stage) {
    return voxel_count(stage.grain()) > 1 || stage.takes_any_cell();  // which may be one voxel
}

/// One trip over the bricks of a region: sources, the stages between them, and a sink or a reduction.
struct Pass {
    struct Node {
        std::shared_ptr<const VolumeInfo> info;
        std::shared_ptr<Source> source{};
        std::shared_ptr<const MapStage> stage{};
        std::vector<std::size_t> inputs{};
        std::string step{};
        Layout layout{};  ///< of the source
    };

    /// Every node comes after its inputs.
    std::vector<Node> nodes;
    /// What the sink, or the reduction, is given.
    std::vector<std::size_t> results;
    Region region;
    std::shared_ptr<Sink> sink;
    Layout sink_layout;
    std::shared_ptr<Reduction> reduction;
    /// Empty for all frames.
    std::optional<std::int64_t> only_frame{};

    static Node source_node(std::shared_ptr<Source> source);
    /// Computes the whole of `results`, for no sink and no reduction yet. `source_of` gives what is read in
    /// place of a node, or null if its stage is to run.
    static Pass over(const std::vector<volfilter::Node>& results,
                     const std::function<std::shared_ptr<Source>(const volfilter::Node&)>& source_of);
    /// Moves a whole source into a sink.
    static Pass copy(std::shared_ptr<Source> source, std::shared_ptr<Sink> sink);

    const VolumeInfo& result_info() const { return *nodes[results.front()].info; }
    std::int64_t frames() const { return only_frame ? 1 : result_info().frames(); }
    /// The volume that the sink receives: the result, cut to the region.
    VolumeInfo sink_info() const { return cropped(result_info(), region); }
    /// A brick of the result, in the sink's coordinates.
    Region in_sink(const Region& brick) const { return {brick.start - region.start, brick.extent}; }
    /// A copy runs on the host alone.
    bool is_copy() const { return sink && nodes.size() == 1; }
    /// The frame of a node that serves a frame of the result.
    std::int64_t frame_of(std::size_t node, std::int64_t frame) const;

    /// The cyclic region of each node that a brick of the result needs.
    void regions_for(const Region& brick, std::vector<Region>& regions) const;
    /// "median, gaussian"
    std::string name() const;
};

}  // namespace volfilter
