#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>
#include <type_traits>

#pragma GCC visibility push(default)
namespace volfilter {

/// The first seven are native: kernels work on them. The 64-bit types are *wide*, and a step's
/// `WideInput` says how it takes them.
enum class PixelType { uint8, int8, uint16, int16, uint32, int32, float32, uint64, int64, float64 };

constexpr bool is_native(PixelType type) {
    return type <= PixelType::float32;
}

constexpr bool is_integer(PixelType type) {
    return type != PixelType::float32 && type != PixelType::float64;
}

/// Calls `function` with a zero of the C++ type that `type` stands for.
template <class Function>
constexpr decltype(auto) visit_type(PixelType type, Function&& function) {
    switch (type) {
        case PixelType::uint8: return function(std::uint8_t{});
        case PixelType::int8: return function(std::int8_t{});
        case PixelType::uint16: return function(std::uint16_t{});
        case PixelType::int16: return function(std::int16_t{});
        case PixelType::uint32: return function(std::uint32_t{});
        case PixelType::int32: return function(std::int32_t{});
        case PixelType::float32: return function(0.0F);
        case PixelType::uint64: return function(std::uint64_t{});
        case PixelType::int64: return function(std::int64_t{});
        case PixelType::float64: break;
    }
    return function(0.0);
}

/// Bytes per voxel.
constexpr std::size_t size_of(PixelType type) {
    return visit_type(type, [](auto zero) { return sizeof zero; });
}

template <class T>
constexpr PixelType pixel_type_of() {
    static_assert(std::is_arithmetic_v<T> && !std::is_same_v<std::remove_cv_t<T>, bool> && sizeof(T) <= 8,
                  "a voxel is an integer of 8 to 64 bits, a float or a double");
    constexpr bool is_signed = std::is_signed_v<T>;
    if (std::is_floating_point_v<T>) return sizeof(T) == 4 ? PixelType::float32 : PixelType::float64;
    if (sizeof(T) == 1) return is_signed ? PixelType::int8 : PixelType::uint8;
    if (sizeof(T) == 2) return is_signed ? PixelType::int16 : PixelType::uint16;
    if (sizeof(T) == 4) return is_signed ? PixelType::int32 : PixelType::uint32;
    return is_signed ? PixelType::int64 : PixelType::uint64;
}

/// The least and greatest finite values of a type.
double lowest_value(PixelType type);
double highest_value(PixelType type);

std::string_view to_string(PixelType type);

/// Reads a name such as "uint8", in any letter case.
PixelType parse_pixel_type(std::string_view text);

}  // namespace volfilter
#pragma GCC visibility pop
