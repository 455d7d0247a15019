#include "graph/cyclic.hpp"

#include <algorithm>

namespace volfilter::cyclic {
namespace {

std::int64_t modulo(std::int64_t value, std::int64_t period) {
    return (value % period + period) % period;
}

}  // namespace

Region normalized(const Region& region, const Extent& volume) {
    Region result;
    for (int axis = 0; axis < 3; ++axis) {
        result.extent[axis] = std::clamp<std::int64_t>(region.extent[axis], 1, volume[axis]);
        result.start[axis] =
            result.extent[axis] == volume[axis] ? 0 : modulo(region.start[axis], volume[axis]);
    }
    return result;
}

Region hull(const Region& a, const Region& b, const Extent& volume) {
    Region result;
    for (int axis = 0; axis < 3; ++axis) {
        const auto length_from = [&](const Region& first, const Region& second) {
            const std::int64_t gap = modulo(second.start[axis] - first.start[axis], volume[axis]);
            return std::max(first.extent[axis], gap + second.extent[axis]);
        };
        result.start[axis] = length_from(a, b) <= length_from(b, a) ? a.start[axis] : b.start[axis];
        result.extent[axis] = std::min(length_from(a, b), length_from(b, a));
    }
    return normalized(result, volume);
}

Region unwrapped(const Region& region, const Extent& volume) {
    Region result = region;
    for (int axis = 0; axis < 3; ++axis) {
        if (region.end()[axis] > volume[axis]) result.extent[axis] = volume[axis];
    }
    return normalized(result, volume);
}

std::vector<Piece> pieces(const Region& region, const Extent& volume) {
    std::vector<Piece> all{{region, {}}};
    for (int axis = 0; axis < 3; ++axis) {
        const std::int64_t beyond = region.end()[axis] - volume[axis];
        for (std::size_t i = 0, count = all.size(); beyond > 0 && i < count; ++i) {
            all[i].region.extent[axis] -= beyond;
            Piece rest = all[i];
            rest.offset[axis] = rest.region.extent[axis];
            rest.region.start[axis] = 0;
            rest.region.extent[axis] = beyond;
            all.push_back(rest);
        }
    }
    return all;
}

}  // namespace volfilter::cyclic
