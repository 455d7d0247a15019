#pragma once

#include <array>

#include "volfilter/border.hpp"
#include "volfilter/extend/graph.hpp"

namespace volfilter::frameworks {

/// A box or a ball, as offsets on a grid.
struct Footprint {
    /// On a sheared grid, a ball of one physical length is a ball in the world, and one of several is
    /// refused. A box, and whatever is given in voxels, follows the grid's own axes.
    static Footprint on(const VolumeInfo& grid, const Length& radius, Shape shape);

    /// If not, it is its own mirror image along each axis.
    bool leans() const { return cosines != Vec3<double>{}; }
    bool leans_along_x() const { return cosines.y != 0 || cosines.z != 0; }
    /// The greatest offsets, as `reach_of`.
    Extent reach(std::int64_t limit, const Extent& volume) const;
    /// The first and the last offset along x at those along y and z, within `reach` of the centre. The first
    /// is the greater if there is none.
    std::array<std::int64_t, 2> row(std::int64_t y, std::int64_t z, std::int64_t reach) const;

    /// In voxels, along each of the grid's axes.
    Vec3<double> radius;
    Shape shape;
    /// For each axis, of the angle between the other two.
    Vec3<double> cosines{};
};

}  // namespace volfilter::frameworks
