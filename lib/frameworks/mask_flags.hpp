#pragma once

#include <cstdint>

namespace volfilter::frameworks {

/// The flags of kernels/frameworks/mask_flags.cl that call for the warning.
inline constexpr std::uint32_t wrote_only_zeros_and_ones = 1;
inline constexpr const char* smoothed_mask_warning =
    "smoothing left only 0 and 1, as it does of an integer mask; 'cast float32' first keeps the fractions";

}  // namespace volfilter::frameworks
