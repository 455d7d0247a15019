#pragma once

#include "volfilter/extend/separable.hpp"

namespace volfilter::frameworks {

/// A GPU filters all axes in local memory up to this radius. Past it, a plain filter must be of one axis.
inline constexpr std::int64_t max_tiled_radius = 16;

inline constexpr const char* plain_separable_file = "smoothing/taps.cl";

/// `mask_warning` is given if it writes only 0 and 1. Stages with the same `shared_type` are one program, as
/// long as they read and write nothing but that type and floats.
std::shared_ptr<const MapStage> separable_stage(SeparableBank bank, Border border, double fill,
                                                const Extent& volume, std::string mask_warning = {},
                                                PixelType shared_type = PixelType::float32);

}  // namespace volfilter::frameworks
