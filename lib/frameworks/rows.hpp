#pragma once

#include "core/tiling.hpp"
#include "volfilter/extend/common.hpp"

namespace volfilter::frameworks {

/// The work-items with which a kernel that includes <frameworks/rows.cl> covers `extent`.
inline Grid row_grid(const Target& target, const Extent& extent) {
    if (target.uses_cpu_schedule()) return {1, cpu_workers(target, extent)};
    return {group_width, round_up(extent.y * extent.z, group_rows(target))};
}

}  // namespace volfilter::frameworks
