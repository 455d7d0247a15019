#pragma once

#include "filters/pictures/plane.hpp"

namespace volfilter::pictures {

/// The volume to sample the plane from. A compressed file or a pipe comes in an order that suits no picture,
/// and would go to scratch whole. Of such a source this keeps only the voxels next to the plane, and reads no
/// further than the last of them. Any other volume stands for itself.
Node band_around(Graph& graph, const Node& volume, const Plane& plane);

}  // namespace volfilter::pictures
