#pragma once

#include "filters/pictures/plane.hpp"
#include "volfilter/extend/resample.hpp"

namespace volfilter::pictures {

struct PlaneSampling {
    /// `linear`, `nearest` or `label`.
    Interpolation interpolation = Interpolation::linear;
    Slice::Mode mode = Slice::Mode::max;
    double fill = 0;
};

/// Whether any point of the plane lies between the voxels of the volume.
bool lies_between_voxels(const Plane& plane, const Extent& volume);

/// Gives the values that `frameworks::resample` does, folded through the slab. Unlike there, neither the
/// program nor the size of what a brick needs depends on where the plane lies, so a viewer can move it.
Node sample_plane(Graph& graph, const Node& volume, const Plane& plane, const PlaneSampling& how,
                  VolumeInfo result);

}  // namespace volfilter::pictures
