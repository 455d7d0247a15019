#pragma once

#include "filters/objects/cell.hpp"
#include "volfilter/extend/graph.hpp"

/// What the steps of this family share.
namespace volfilter::growing {

inline constexpr const char* neighbours_help = "A voxel's neighbours: 6, 18 or 26";

/// The axes along which two neighbours may differ.
constexpr int most_axes(int connectivity) {
    return connectivity == 6 ? 1 : connectivity == 18 ? 2 : 3;
}

/// The reconstruction of volumes of native types.
Node spread(Graph& graph, const Node& input, const Node& seeds, bool erode, int connectivity);

/// Ones in those objects of a `uint8` mask that hold a mark.
Node marked_objects(Graph& graph, const Node& mask, const objects::Marks& marks, int connectivity);

}  // namespace volfilter::growing
