#pragma once

#include <array>
#include <vector>

#include "volfilter/region.hpp"

namespace volfilter::bias {

/// How a volume lies on a cubic B-spline along one axis. Control points that no voxel feels are left out.
struct SplineAxis {
    std::int64_t side;  ///< voxels
    /// A voxel lies `origin + position * scale` spans along the spline. The origin is within the first.
    double origin;
    double scale;

    /// Whole spans of `distance` voxels, which pass both ends of the volume equally, as in ANTs.
    static SplineAxis over(std::int64_t side, double distance);
    /// With spans of half the length.
    SplineAxis refined() const;

    std::int64_t controls() const;
    /// The first of the four control points that a voxel feels, and their weights.
    std::int64_t first_at(std::int64_t position) const;
    std::array<double, 4> basis_at(std::int64_t position) const;
};

struct SplineGrid {
    Vec3<SplineAxis> axes;

    SplineGrid refined(int times = 1) const;
    Extent controls() const { return {axes.x.controls(), axes.y.controls(), axes.z.controls()}; }
};

/// The control points on `grid.refined()` that give the same spline as `controls` do on `grid`. Both have x
/// fastest.
std::vector<float> refined_controls(std::vector<float> controls, const SplineGrid& grid);

}  // namespace volfilter::bias
