#include "plan/launches.hpp"

#include <algorithm>

#include "plan/estimate.hpp"

namespace volfilter {

std::optional<Extent> half_a_launch(Extent extent, const Stage& stage, const Target& target) {
    const std::optional<Extent> task = stage.least_task(target);
    if (voxel_count(extent) <= (task ? voxel_count(*task) : 1024) * target.device.info().compute_units)
        return std::nullopt;
    const Extent grain = has_grain(stage) || !task ? stage.grain() : *task;
    Extent open;  // 0 where there is one cell left
    for (int axis = 0; axis < 3; ++axis) open[axis] = extent[axis] > grain[axis] ? extent[axis] : 0;
    const int longer = open.z >= open.y ? 2 : 1;
    const int axis = open.x > 16 * open[longer] ? 0 : longer;
    if (open[axis] == 0) return std::nullopt;
    extent[axis] = round_up(ceil_div(extent[axis], 2), grain[axis]);
    return extent;
}

Extent launch_extent(Extent extent, const Stage& stage, const Target& target) {
    const double seconds = target.device.info().kind == DeviceKind::cpu ? 0.25 : 0.05;
    // At most 2^30 voxels, so that kernels may count them in 32 bits.
    const double most = std::min(seconds / seconds_per_voxel(stage, target), 0x1p30);
    while (static_cast<double>(voxel_count(extent)) > most) {
        const std::optional<Extent> half = half_a_launch(extent, stage, target);
        if (!half) break;
        extent = *half;
    }
    return extent;
}

}  // namespace volfilter
