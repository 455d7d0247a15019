#include "frameworks/masks.hpp"

#include <algorithm>

namespace volfilter::frameworks {

void widen_to_mask(std::optional<Region>& box, const Region& region, const ConstVoxelSpan& mask) {
    const auto is_within = [](std::uint8_t voxel) { return voxel != 0; };
    Index low = box ? box->start - region.start : Index{INT32_MAX, INT32_MAX, INT32_MAX};
    Index end = box ? box->end() - region.start : Index{INT32_MIN, INT32_MIN, INT32_MIN};
    for (std::int64_t z = 0; z < region.extent.z; ++z) {
        for (std::int64_t y = 0; y < region.extent.y; ++y) {
            const auto* row = reinterpret_cast<const std::uint8_t*>(mask.row(y, z));
            const std::int64_t first = std::find_if(row, row + region.extent.x, is_within) - row;
            if (first == region.extent.x) continue;
            std::int64_t last = region.extent.x - 1;
            while (last >= end.x && !is_within(row[last])) --last;
            low = {std::min(low.x, first), std::min(low.y, y), std::min(low.z, z)};
            end = {std::max(end.x, last + 1), std::max(end.y, y + 1), std::max(end.z, z + 1)};
        }
    }
    if (low.x < end.x) box = Region{region.start + low, end - low};
}

}  // namespace volfilter::frameworks
