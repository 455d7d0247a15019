#pragma once

#include <cstdint>

#include "volfilter/region.hpp"

namespace volfilter {

constexpr std::int64_t ceil_div(std::int64_t value, std::int64_t divisor) {
    return (value + divisor - 1) / divisor;
}

constexpr std::int64_t round_up(std::int64_t value, std::int64_t multiple) {
    return ceil_div(value, multiple) * multiple;
}

/// A region cut into boxes of one extent, smaller at the far edges, numbered x fastest.
struct Tiling {
    Region region;
    Extent tile;

    constexpr Extent counts() const {
        return {ceil_div(region.extent.x, tile.x), ceil_div(region.extent.y, tile.y),
                ceil_div(region.extent.z, tile.z)};
    }
    constexpr std::int64_t size() const { return voxel_count(counts()); }

    Region operator[](std::int64_t number) const {
        const Extent n = counts();
        const Index offset{number % n.x * tile.x, number / n.x % n.y * tile.y, number / (n.x * n.y) * tile.z};
        return intersection({region.start + offset, tile}, region);
    }
};

}  // namespace volfilter
