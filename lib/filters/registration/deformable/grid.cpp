#include "filters/registration/deformable/grid.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "core/tiling.hpp"
#include "volfilter/extend/common.hpp"

namespace volfilter::registration::deformable {
namespace {

constexpr std::int64_t row_alignment = 16;
constexpr std::int64_t widest_tile = 256;  // as in deformable/sweep.cl
/// The slices that a filter reads around a tile of this height stay in a core's own cache.
constexpr int tile_rows = 32;
constexpr int tile_slices = 32;
/// An axis is not shrunk to fewer voxels than this.
constexpr double least_side = 8;
/// Nor is there a level whose mean side is shorter than this.
constexpr double least_mean_side = 14;

std::int64_t even_share(std::int64_t side, std::int64_t most) {
    return ceil_div(side, ceil_div(side, most));
}

}  // namespace

Level::Level(const Target& target, const Extent& size)
    : extent(to_int3(size)), pitch(static_cast<std::int32_t>(round_up(size.x, row_alignment))) {
    if (!target.uses_cpu_schedule()) {
        tile = to_int3({frameworks::group_width, frameworks::group_rows(target), 1});
        return;
    }
    // No voxel's result depends on the tiles, so they may depend on the cores.
    const std::int64_t width = round_up(even_share(size.x, widest_tile), row_alignment);
    const std::int64_t height = even_share(size.y, tile_rows);
    const std::int64_t in_slice = ceil_div(size.x, width) * ceil_div(size.y, height);
    const std::int64_t layers = ceil_div(std::int64_t{4} * target.device.info().compute_units, in_slice);
    tile = to_int3(
        {width, height, even_share(size.z, std::min<std::int64_t>(ceil_div(size.z, layers), tile_slices))});
}

Grid Level::work_items(const Target& target, std::int64_t layers) const {
    const auto tiles = [&](int axis) { return ceil_div(extent.at(axis), tile.at(axis)); };
    if (target.uses_cpu_schedule()) return {tiles(0), tiles(1), layers};
    return {tiles(0) * tile[0], tiles(1) * tile[1], layers};
}

std::int64_t padded_count(const Extent& extent, int components) {
    return round_up(extent.x, row_alignment) * extent.y * extent.z * components + 2 * margin;
}

Matrix::Matrix(const Affine& affine) {
    for (int row = 0; row < 3; ++row)
        std::ranges::transform(affine.at(row), rows.at(row).begin(),
                               [](double v) { return static_cast<float>(v); });
}

AxisOrder::AxisOrder(const Extent& scan) {
    if (std::min(scan.x, scan.y) < row_alignment)
        std::ranges::stable_sort(axes_, std::greater{}, [&](int axis) { return scan[axis]; });
}

Extent AxisOrder::of(const Extent& scan) const {
    return {scan[axes_[0]], scan[axes_[1]], scan[axes_[2]]};
}

Affine AxisOrder::to_scan() const {
    Affine result{};
    for (int axis = 0; axis < 3; ++axis) result.at(axes_.at(axis)).at(axis) = 1;
    return result;
}

Strides AxisOrder::in_scan(const Extent& scan) const {
    return {0, to_int3(of({1, scan.x, scan.x * scan.y}))};
}

Strides AxisOrder::in_level(const Level& level) const {
    const Int3 steps{1, level.pitch, level.pitch * level.extent[1]};
    Strides result{margin, {}};
    for (int axis = 0; axis < 3; ++axis) result.steps.at(axes_.at(axis)) = steps.at(axis);
    return result;
}

std::vector<Vec3<double>> level_factors(const Extent& extent, const Vec3<double>& spacing) {
    double finest = std::numeric_limits<double>::infinity();
    for (int axis = 0; axis < 3; ++axis) {
        if (extent[axis] > 1) finest = std::min(finest, spacing[axis]);
    }
    std::vector<Vec3<double>> levels{{1, 1, 1}};
    for (int doublings = 1;; ++doublings) {
        Vec3<double> factor{1, 1, 1};
        double voxels = 1;
        int axes = 0;
        for (int axis = 0; axis < 3; ++axis) {
            const auto side = static_cast<double>(extent[axis]);
            if (side <= least_side) continue;
            factor[axis] = std::clamp(std::ldexp(finest, doublings) / spacing[axis], 1.0, side / least_side);
            voxels *= side / factor[axis];
            ++axes;
        }
        if (axes == 0 || voxels < std::pow(least_mean_side, axes)) return levels;
        if (factor != levels.front()) levels.insert(levels.begin(), factor);
    }
}

}  // namespace volfilter::registration::deformable
