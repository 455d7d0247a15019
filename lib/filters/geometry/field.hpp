#pragma once

#include "filters/geometry/sampling.hpp"
#include "volfilter/extend/graph.hpp"

namespace volfilter {

/// The voxel i of a result shows the input at the index to_input(i) + to_voxels(field(to_field(i))).
struct Warping {
    /// Of two channels or three. It is interpolated linearly, and is zero outside.
    Node field;
    Affine to_field;
    Affine to_input;
    /// The last column is not used.
    Affine to_voxels;
};

/// Samples the input once. Vectors are turned and stretched as the contents around each are.
Node warped(Graph& graph, const Node& input, const grids::Wishes& wishes, const Warping& warping,
            const VolumeInfo& result);

}  // namespace volfilter
