#pragma once

#include "volfilter/extend/graph.hpp"

/// The search for each voxel's nearest site, in a time that does not depend on how far that is. Distances are
/// compared as whole numbers, so ties fall alike on every device.
namespace volfilter::nearest {

enum class Sites { zeros, non_zeros };

/// Three channels of `float32`: `matrix` times the offset in voxels to the nearest site, or infinity if there
/// is none. A step along each axis is as long as `spacing` says. Of sites that are equally near, the first in
/// x-fastest order wins. The mask has one channel.
Node offsets(Graph& graph, const Node& mask, Sites sites, const Vec3<double>& spacing, const Affine& matrix);

/// Gives each zero the nearest label within an ellipsoid, and then the lowest. `radius` is in voxels, and
/// nearness is measured in radii.
Node labels(Graph& graph, const Node& labels, const Vec3<double>& radius);

/// The most steps along each axis that lie within such an ellipsoid, and within the volume.
Extent reach_within(const Vec3<double>& radius, const Extent& volume);

}  // namespace volfilter::nearest
