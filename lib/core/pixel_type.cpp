#include "volfilter/pixel_type.hpp"

#include <fmt/format.h>

#include <array>
#include <limits>

#include "core/text.hpp"
#include "volfilter/error.hpp"

namespace volfilter {
namespace {

constexpr std::array<std::string_view, 10> names{"uint8", "int8",    "uint16", "int16", "uint32",
                                                 "int32", "float32", "uint64", "int64", "float64"};

}  // namespace

double lowest_value(PixelType type) {
    return visit_type(type, []<class T>(T) { return static_cast<double>(std::numeric_limits<T>::lowest()); });
}

double highest_value(PixelType type) {
    return visit_type(type, []<class T>(T) { return static_cast<double>(std::numeric_limits<T>::max()); });
}

std::string_view to_string(PixelType type) {
    return names.at(static_cast<std::size_t>(type));
}

PixelType parse_pixel_type(std::string_view text) {
    const std::string name = text::lower(text::trim(text));
    for (std::size_t i = 0; i < names.size(); ++i) {
        if (name == names[i]) return static_cast<PixelType>(i);
    }
    throw ArgumentError(
        fmt::format("'{}' is not a voxel type; the types are {}", text, fmt::join(names, ", ")));
}

}  // namespace volfilter
