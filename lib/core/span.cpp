#include "volfilter/span.hpp"

#include <algorithm>
#include <cstring>

#include "core/tiling.hpp"
#include "platform/threads.hpp"
#include "volfilter/error.hpp"

namespace volfilter {

void copy_voxels(const ConstVoxelSpan& from, const VoxelSpan& to) {
    if (from.type != to.type || from.extent != to.extent) {
        throw ArgumentError("voxels can be copied only between spans of one type and extent");
    }
    if (Region{{}, from.extent}.empty()) return;

    // A large copy gives each thread whole huge pages, so that two do not wait for the same one to be
    // cleared.
    const std::int64_t bytes_per_task = from.voxel_bytes() >= (16 << 20) ? 2 << 20 : 1 << 20;
    const std::size_t row_bytes = from.row_bytes();
    const std::int64_t height = from.extent.y;
    const std::int64_t rows = height * from.extent.z;
    const std::int64_t rows_per_task = ceil_div(bytes_per_task, static_cast<std::int64_t>(row_bytes));
    const bool rows_adjoin = from.row_pitch == row_bytes && to.row_pitch == row_bytes;
    parallel_for(ceil_div(rows, rows_per_task), [&](std::int64_t task) {
        const std::int64_t end = std::min(rows, (task + 1) * rows_per_task);
        for (std::int64_t row = task * rows_per_task; row < end;) {
            const std::int64_t y = row % height;
            const std::int64_t run = rows_adjoin ? std::min(height - y, end - row) : 1;
            std::memcpy(to.row(y, row / height), from.row(y, row / height), run * row_bytes);
            row += run;
        }
    });
}

}  // namespace volfilter
