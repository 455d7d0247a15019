#pragma once

#include <bit>
#include <cstdint>
#include <limits>

#include "volfilter/pixel_type.hpp"

/// `float64` and 64-bit integers. Kernels hold them as the bits of a `ulong`, and the host as `long double`.
namespace volfilter::frameworks::wide {

static_assert(std::numeric_limits<long double>::digits >= 64, "a long double holds every 64-bit value");

inline constexpr std::uint64_t sign_bit = std::uint64_t{1} << 63;
inline constexpr std::uint64_t infinity_bits = std::uint64_t{0x7ff} << 52;

/// `WIDE_UNSIGNED`, `WIDE_SIGNED` or `WIDE_FLOAT` in wide.cl.
constexpr int number_of(PixelType type) {
    return static_cast<int>(type) - static_cast<int>(PixelType::uint64);
}

/// The native type that stands in for a wide one, and any other itself.
constexpr PixelType narrowed(PixelType type) {
    using enum PixelType;
    return type == uint64 ? uint32 : type == int64 ? int32 : type == float64 ? float32 : type;
}

/// A wide type that holds every value of `type`.
constexpr PixelType widened(PixelType type) {
    return !is_native(type) ? type : is_integer(type) ? PixelType::int64 : PixelType::float64;
}

/// As `highest_value`, which rounds.
inline long double highest(PixelType type) {
    return visit_type(type, []<class T>(T) -> long double { return std::numeric_limits<T>::max(); });
}

inline long double value_of(std::uint64_t bits, PixelType type) {
    if (type == PixelType::float64) return std::bit_cast<double>(bits);
    if (type == PixelType::int64) return static_cast<long double>(static_cast<std::int64_t>(bits));
    return static_cast<long double>(bits);
}

/// An integer type must hold the value.
inline std::uint64_t bits_of(long double value, PixelType type) {
    if (type == PixelType::float64) return std::bit_cast<std::uint64_t>(static_cast<double>(value));
    return value < 0 ? -static_cast<std::uint64_t>(-value) : static_cast<std::uint64_t>(value);
}

constexpr bool is_negative(std::uint64_t bits, PixelType type) {
    return type != PixelType::uint64 && bits >= sign_bit;
}

constexpr std::uint64_t magnitude_of(std::uint64_t bits, PixelType type) {
    return type == PixelType::float64 ? bits & ~sign_bit : is_negative(bits, type) ? -bits : bits;
}

constexpr bool is_finite(std::uint64_t bits, PixelType type) {
    return type != PixelType::float64 || (bits & ~sign_bit) < infinity_bits;
}

}  // namespace volfilter::frameworks::wide
