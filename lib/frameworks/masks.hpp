#pragma once

#include "volfilter/extend/voxelwise.hpp"

/// What the option `--mask` of any step takes for inside: all but 0 and NaN, with which SPM and others fill
/// the outside.
namespace volfilter::frameworks {

inline Expression is_inside(const Node& mask) {
    const Expression value(mask);
    return value > 0.0 || value < 0.0;
}

/// The mask in 8 bits, which are 0 outside it.
inline Node mask_in_bytes(Graph& graph, const Node& mask) {
    if (size_of(mask->info.type) == 1) return mask;
    return voxelwise(graph, is_inside(mask), mask, PixelType::uint8, Content::mask);
}

/// Widens a box to hold all of `region` that is within such a mask.
void widen_to_mask(std::optional<Region>& box, const Region& region, const ConstVoxelSpan& mask);

}  // namespace volfilter::frameworks
