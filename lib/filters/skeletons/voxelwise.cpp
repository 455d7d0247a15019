#include "filters/skeletons/voxelwise.hpp"

#include <algorithm>

#include "core/tiling.hpp"

namespace volfilter::skeletons {

Grid voxelwise_grid(const Launch& launch) {
    const Extent& extent = launch.region.extent;
    if (launch.target.uses_cpu_schedule()) return {1, cpu_workers(launch.target, extent)};
    // Enough groups to fill the device; each takes many rows, and raises its flags once.
    const std::int64_t rows = group_rows(launch.target);
    const std::int64_t wanted = 16 * launch.target.device.info().compute_units;
    const std::int64_t down = std::min(ceil_div(extent.y * extent.z, rows), wanted);
    const std::int64_t across = std::min(wanted / down, ceil_div(extent.x, 4 * group_width));
    return {across * group_width, down * rows};
}

}  // namespace volfilter::skeletons
