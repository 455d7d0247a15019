#pragma once

#include <bit>
#include <cstdint>

#include "volfilter/pixel_type.hpp"

namespace volfilter {

/// Reductions know values by their *ranks*: unsigned numbers that sort as they do (`rank_of` in the kernels).
inline double value_of_rank(std::uint32_t rank, PixelType type) {
    if (is_integer(type)) return lowest_value(type) + rank;
    return std::bit_cast<float>((rank >> 31) != 0 ? rank ^ 0x80000000U : ~rank);
}

}  // namespace volfilter
