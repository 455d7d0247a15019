#include "frameworks/box.hpp"

#include <algorithm>
#include <bit>

namespace volfilter::frameworks {

std::vector<Extent> box_parts(const Extent& reach) {
    // A stage of its own costs a trip through memory, and a shared one costs the halo's sweeps.
    const std::int64_t widest = std::max(reach.x, reach.y);
    std::vector<Extent> parts{reach};
    if (widest > 32) {
        parts = {{reach.x, 0, 0}, {0, reach.y, 0}, {0, 0, reach.z}};
    } else if (std::max(widest, reach.z) > 1) {
        parts = {{reach.x, reach.y, 0}, {0, 0, reach.z}};
    }
    std::erase(parts, Extent{});
    return parts;
}

TileKernel box_kernel(std::string file, const Extent& reach, std::int64_t planes) {
    std::int64_t sweeps = 0;
    for (int axis = 0; axis < 3; ++axis) sweeps += std::bit_width(static_cast<std::uint64_t>(reach[axis]));
    return {.file = std::move(file),
            .cost = static_cast<double>(12 + 5 * sweeps * planes),
            .buffers = 3 * planes,
            .cached_bytes = (512 << 10) / planes,
            .row_overhead = 256};
}

}  // namespace volfilter::frameworks
