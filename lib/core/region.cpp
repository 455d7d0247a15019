#include "volfilter/region.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace volfilter {

bool Region::contains(const Region& other) const {
    return intersection(*this, other) == other;
}

Region intersection(const Region& a, const Region& b) {
    Region common;
    for (int axis = 0; axis < 3; ++axis) {
        common.start[axis] = std::max(a.start[axis], b.start[axis]);
        const std::int64_t end = std::min(a.end()[axis], b.end()[axis]);
        common.extent[axis] = std::max<std::int64_t>(end - common.start[axis], 0);
    }
    return common;
}

std::string to_string(const Extent& extent) {
    return fmt::format("{}x{}x{}", extent.x, extent.y, extent.z);
}

std::string to_string(const Region& region) {
    const Index start = region.start;
    const Index end = region.end();
    return fmt::format("{}:{},{}:{},{}:{}", start.x, end.x, start.y, end.y, start.z, end.z);
}

}  // namespace volfilter
