#pragma once

#include <algorithm>
#include <map>
#include <string>
#include <string_view>

#include "io/common/flat/common.hpp"

/// What reading and writing NRRD share.
namespace volfilter::io::flat::nrrd {

/// Before the name of each key/value pair in a volume's metadata.
constexpr std::string_view key_prefix = "nrrd.key.";

/// Key/value pairs, by their names.
using Keys = std::map<std::string, std::string>;

/// The metadata whose keys begin so, without that beginning.
inline Keys keys_after(std::string_view prefix, const VolumeInfo& info) {
    Keys keys;
    auto entry = info.metadata.lower_bound(std::string(prefix));
    for (; entry != info.metadata.end() && entry->first.starts_with(prefix); ++entry)
        keys.emplace(entry->first.substr(prefix.size()), entry->second);
    return keys;
}

/// Fields have no escapes.
inline std::string one_line(std::string_view plain) {
    std::string line(plain);
    std::ranges::replace_if(
        line, [](unsigned char c) { return c < ' '; }, ' ');
    return line;
}

// clang-format off
constexpr TypeCode<std::string_view> types[]{
    {"int8", PixelType::int8}, {"int8_t", PixelType::int8}, {"signed char", PixelType::int8},
    {"uint8", PixelType::uint8}, {"uint8_t", PixelType::uint8}, {"uchar", PixelType::uint8},
    {"unsigned char", PixelType::uint8},
    {"int16", PixelType::int16}, {"int16_t", PixelType::int16}, {"short", PixelType::int16},
    {"short int", PixelType::int16}, {"signed short", PixelType::int16}, {"signed short int", PixelType::int16},
    {"uint16", PixelType::uint16}, {"uint16_t", PixelType::uint16}, {"ushort", PixelType::uint16},
    {"unsigned short", PixelType::uint16}, {"unsigned short int", PixelType::uint16},
    {"int32", PixelType::int32}, {"int32_t", PixelType::int32}, {"int", PixelType::int32},
    {"signed int", PixelType::int32},
    {"uint32", PixelType::uint32}, {"uint32_t", PixelType::uint32}, {"uint", PixelType::uint32},
    {"unsigned int", PixelType::uint32},
    {"int64", PixelType::int64}, {"int64_t", PixelType::int64}, {"longlong", PixelType::int64},
    {"long long", PixelType::int64}, {"long long int", PixelType::int64},
    {"signed long long", PixelType::int64}, {"signed long long int", PixelType::int64},
    {"uint64", PixelType::uint64}, {"uint64_t", PixelType::uint64}, {"ulonglong", PixelType::uint64},
    {"unsigned long long", PixelType::uint64}, {"unsigned long long int", PixelType::uint64},
    {"float", PixelType::float32}, {"double", PixelType::float64}};
// clang-format on

/// Between RAS and a space, in either direction. Spaces with no anatomy count as LPS, as in ITK.
inline Affine flip_space(Affine affine, std::string_view space) {
    if (space.starts_with("right-anterior")) return affine;
    if (!space.starts_with("left-anterior")) return flip_lps(affine);
    for (double& value : affine[0]) value = 0 - value;
    return affine;
}

}  // namespace volfilter::io::flat::nrrd
