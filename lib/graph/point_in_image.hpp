#pragma once

#include "volfilter/point.hpp"

namespace volfilter {

/// A point that is written with two numbers has NaN for z, and no use until this has put it in the plane of a
/// 2D image. Any other point, or one for any other grid, comes back as it is.
Point in_plane_of_image(const Point& point, const Geometry& geometry, const Extent& extent);

}  // namespace volfilter
