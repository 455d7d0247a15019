#include "frameworks/footprint.hpp"

#include <algorithm>
#include <cmath>

#include "core/metric.hpp"
#include "volfilter/extend/common.hpp"

namespace volfilter::frameworks {

Footprint Footprint::on(const VolumeInfo& grid, const Length& radius, Shape shape) {
    Footprint footprint{radius.in_voxels(grid.geometry), shape};
    if (shape == Shape::box || radius.unit() == Unit::vox) return footprint;
    const Metric metric(grid.geometry, grid.extent);
    const Vec3<double>& lengths = radius.values();
    for (int axis = 0; axis < 3; ++axis) {
        const int a = (axis + 1) % 3;
        const int b = (axis + 2) % 3;
        if (lengths[a] == 0 || lengths[b] == 0 || metric.cosines[a][b] == 0) continue;
        if (lengths[a] != lengths[b]) require_right_angles(metric, "a ball with a radius for each axis");
        footprint.cosines[axis] = metric.cosines[a][b];
    }
    return footprint;
}

Extent Footprint::reach(std::int64_t limit, const Extent& volume) const {
    const auto& [a, b, c] = cosines;
    const double determinant = 1 + 2 * a * b * c - a * a - b * b - c * c;
    Vec3<double> bounds = radius;
    for (int axis = 0; axis < 3; ++axis)
        bounds[axis] *= std::sqrt((1 - cosines[axis] * cosines[axis]) / determinant);
    return reach_of(bounds, limit, volume);
}

std::array<std::int64_t, 2> Footprint::row(std::int64_t y, std::int64_t z, std::int64_t reach) const {
    if (shape == Shape::box) return {-reach, reach};
    const double v = y == 0 ? 0 : static_cast<double>(y) / radius.y;
    const double w = z == 0 ? 0 : static_cast<double>(z) / radius.z;
    const double shift = cosines.z * v + cosines.y * w;
    const double left = std::pow(1 + radius_slack, 2) - v * v - w * w - 2 * cosines.x * v * w + shift * shift;
    if (left < 0) return {0, -1};
    const auto end = [&](double more) {
        return std::min(static_cast<std::int64_t>(std::floor(radius.x * (std::sqrt(left) + more))), reach);
    };
    return {-end(shift), end(-shift)};
}

}  // namespace volfilter::frameworks
