#include "filters/motion/levels.hpp"

#include <algorithm>
#include <cmath>

#include "core/tiling.hpp"
#include "filters/geometry/grids.hpp"

namespace volfilter::motion {
namespace {

/// Spacings that differ by less than this are treated alike.
constexpr double like_spacing = 1.6;

/// The finest spacing among the axes that have so many voxels, or infinity.
double finest_spacing(const Extent& extent, const Vec3<double>& spacing, std::int64_t least_side) {
    double finest = INFINITY;
    for (int axis = 0; axis < 3; ++axis)
        finest = extent[axis] >= least_side ? std::min(finest, spacing[axis]) : finest;
    return finest;
}

/// `margin` voxels at each end are spoiled by the edge.
void complete(Level& level, const Affine& frame_to_space, const Extent& margin) {
    level.to_space = frame_to_space;
    for (int axis = 0; axis < 3; ++axis) {
        for (auto& row : level.to_space) row[axis] *= static_cast<double>(level.factor[axis]);
        level.inner.start[axis] = level.extent[axis] < 3 ? 0 : margin[axis] + 1;
        level.inner.extent[axis] = level.extent[axis] - 2 * level.inner.start[axis];
    }
    level.to_index = grids::world_to_index(Geometry::from_affine(level.to_space));
    // Some hundreds of voxels, of which smoothing leaves a dozen or two independent.
    const Extent& inner = level.inner.extent;
    const Extent most = std::min({inner.x, inner.y, inner.z}) < 4 ? Extent{16, 16, 16} : Extent{16, 8, 4};
    for (int axis = 0; axis < 3; ++axis) level.tile[axis] = std::min(most[axis], inner[axis]);
}

}  // namespace

Extent Level::tiles() const {
    return Tiling{inner, tile}.counts();
}

Affine Level::in_voxels(const Affine& pose) const {
    Affine matrix = product(to_index, product(pose, to_space));
    for (int axis = 0; axis < 3; ++axis) {
        if (extent[axis] < 3) matrix[axis] = grids::identity[axis];  // but for rounding, it is
    }
    return matrix;
}

Affine Level::shifted(const Affine& pose, const Index& voxels) const {
    return product(pose, product(to_space, product(shift_by(voxels), to_index)));
}

double Level::distance(const Affine& a, const Affine& b) const {
    const Affine first = in_voxels(a);
    const Affine second = in_voxels(b);
    double most = 0;
    for (int axis = 0; axis < 3; ++axis) {
        double at_centre = first[axis][3] - second[axis][3];
        double to_corner = 0;
        for (int i = 0; i < 3; ++i) {
            const double way = (first[axis][i] - second[axis][i]) * static_cast<double>(extent[i] - 1) / 2;
            at_centre += way;
            to_corner += std::abs(way);
        }
        most = std::max(most, std::abs(at_centre) + to_corner);
    }
    return most;
}

Levels::Levels(const Extent& extent, const Affine& to_world) : to_world_(to_world) {
    Vec3<double> spacing = Geometry::from_affine(to_world).spacing();
    const double unit =
        std::min(finest_spacing(extent, spacing, 3), std::max({spacing.x, spacing.y, spacing.z}));
    Affine to_space = to_world;
    Extent margin;
    for (int axis = 0; axis < 3; ++axis) {
        to_space[axis][3] = 0;
        for (int i = 0; i < 3; ++i) {
            to_space[axis][i] /= unit;
            to_space[axis][3] -= to_space[axis][i] * static_cast<double>(extent[i] - 1) / 2;
        }
        const bool is_fine = extent[axis] >= 16 && spacing[axis] <= like_spacing * unit;
        radius[axis] = is_fine ? 2 : extent[axis] >= 8 ? 1 : 0;
        margin[axis] = is_fine ? 1 : 0;
    }
    std::array axes{0, 1, 2};
    std::ranges::stable_sort(axes, std::greater(), [&](int axis) { return extent[axis]; });
    long_axes = {axes[0], axes[1]};

    constexpr std::int64_t least_to_halve = 24;
    Level level{extent};
    complete(level, to_space, margin);
    all.push_back(level);
    while (voxel_count(level.extent) > 1024) {
        const double finest = finest_spacing(level.extent, spacing, least_to_halve);
        if (std::isinf(finest)) break;
        for (int axis = 0; axis < 3; ++axis) {
            if (level.extent[axis] < least_to_halve || spacing[axis] > like_spacing * finest) continue;
            level.extent[axis] = ceil_div(level.extent[axis], 2);
            level.factor[axis] *= 2;
            spacing[axis] *= 2;
        }
        complete(level, to_space, {});
        all.push_back(level);
    }
}

Affine Levels::in_world(const Affine& pose) const {
    if (pose == grids::identity) return pose;
    const Affine space_to_world = product(to_world_, all.front().to_index);
    Affine moved = product(space_to_world, product(pose, inverse(space_to_world).value()));
    for (int row = 0; row < 3; ++row) std::copy_n(pose[row].begin(), 3, moved[row].begin());
    return moved;
}

}  // namespace volfilter::motion
