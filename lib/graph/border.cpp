#include "volfilter/border.hpp"

#include <algorithm>

namespace volfilter {

Region with_halo(const Region& output, const Extent& reach, Border border, const Extent& extent) {
    // What a reflection reads beyond the edge lies within the same reach on this side of it.
    const Region grown = output.grown(reach);
    return border == Border::wrap ? grown : intersection(grown, {{}, extent});
}

std::int64_t fold_offset(std::int64_t offset, std::int64_t side, Border border) {
    if (border == Border::constant) return std::clamp(offset, -side, side);
    if (border == Border::nearest) return std::clamp(offset, 1 - side, side - 1);
    const std::int64_t period = border == Border::wrap      ? side
                                : border == Border::reflect ? 2 * side
                                                            : 2 * side - 2;
    if (side == 1) return 0;
    const std::int64_t rest = offset % period;
    return rest > period / 2 ? rest - period : rest < -period / 2 ? rest + period : rest;
}

}  // namespace volfilter
