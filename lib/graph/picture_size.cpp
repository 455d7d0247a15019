#include "volfilter/picture_size.hpp"

#include <fmt/core.h>

#include "core/text.hpp"

namespace volfilter {

void ValueText<PictureSize>::read(Value& value, std::string_view text, const Catalogue& /*from*/) {
    const std::string typed = text::lower(text);
    const std::vector<std::string_view> sides = text::split(typed, 'x');
    const std::int64_t width = sides.size() == 2 ? text::to_integer(sides[0]).value_or(0) : 0;
    const std::int64_t height = sides.size() == 2 ? text::to_integer(sides[1]).value_or(0) : 0;
    if (width < 1 || height < 1)
        throw ArgumentError(fmt::format("'{}' is not the size of a picture; write it like 800x600", text));
    value = {width, height};
}

std::vector<std::string> ValueText<PictureSize>::write(const Value& value) {
    return {fmt::format("{}x{}", value.width, value.height)};
}

}  // namespace volfilter
