#pragma once

#include "filters/skeleton/figures.hpp"

namespace volfilter::skeleton {

/// Each non-zero voxel's distance to the nearest that has another value, in the unit of `spacing`. The frames
/// that turn out not to be labels are left undefined.
Node distance_within_labels(Graph& graph, const Figures& figures, const Vec3<double>& spacing);

}  // namespace volfilter::skeleton
