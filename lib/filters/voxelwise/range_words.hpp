#pragma once

#include "core/text.hpp"

namespace volfilter {

/// The words of "LOW..HIGH" or "LOW HIGH". Any other text has more or fewer than two.
inline std::vector<std::string_view> ends_in(std::string_view range) {
    const std::size_t dots = range.find("..");
    if (dots == std::string_view::npos) return text::words(range);
    return {text::trim(range.substr(0, dots)), text::trim(range.substr(dots + 2))};
}

}  // namespace volfilter
