#pragma once

#include <bit>
#include <cstdint>
#include <string>

#include "frameworks/wide/bits.hpp"

namespace volfilter {

/// Reductions know values by their *ranks*: unsigned numbers that sort as they do (`rank_of` in the kernels).
inline long double exact_value_of_rank(std::uint64_t rank, PixelType type) {
    using frameworks::wide::sign_bit;
    if (is_integer(type)) return static_cast<long double>(rank) + lowest_value(type);
    if (type == PixelType::float64) return std::bit_cast<double>(rank >= sign_bit ? rank ^ sign_bit : ~rank);
    return std::bit_cast<float>(static_cast<std::uint32_t>((rank >> 31) != 0 ? rank ^ 0x80000000U : ~rank));
}

inline double value_of_rank(std::uint64_t rank, PixelType type) {
    return static_cast<double>(exact_value_of_rank(rank, type));
}

/// For building a kernel that includes <measurement/ranks.cl>.
inline std::string rank_options(PixelType type) {
    return is_native(type) ? "" : "-DWIDE_TYPE=" + std::to_string(frameworks::wide::number_of(type));
}

/// Tallies keep the least rank as the greatest of the complements.
inline std::uint64_t complement_of_rank(std::uint64_t rank, PixelType type) {
    return is_native(type) ? ~static_cast<std::uint32_t>(rank) : ~rank;
}

inline std::uint64_t rank_of_wide(std::uint64_t bits, PixelType type) {
    using frameworks::wide::sign_bit;
    if (type == PixelType::uint64) return bits;
    return type == PixelType::float64 && bits >= sign_bit ? ~bits : bits ^ sign_bit;
}

}  // namespace volfilter
