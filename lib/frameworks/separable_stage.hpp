#pragma once

#include "volfilter/extend/separable.hpp"

namespace volfilter::frameworks {

/// A GPU filters all axes in local memory up to this radius. Past it, a plain filter must be of one axis.
inline constexpr std::int64_t max_tiled_radius = 16;

inline constexpr const char* plain_separable_file = "smoothing/taps.cl";

/// `mask_warning` is given if it writes only 0 and 1.
std::shared_ptr<const MapStage> separable_stage(SeparableBank bank, Border border, double fill,
                                                const Extent& volume, std::string mask_warning = {});

}  // namespace volfilter::frameworks
