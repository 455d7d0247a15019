#pragma once

#include <charconv>
#include <optional>
#include <string>
#include <string_view>

#include "volfilter/meaning.hpp"

namespace volfilter::render {

/// Empty unless the word is like "#ff8000" or "#f80".
inline std::optional<Meaning::Colour> colour_in_hex(std::string_view word) {
    if (word.size() == 4)
        return colour_in_hex(std::string{word[0], word[1], word[1], word[2], word[2], word[3], word[3]});
    if (word.size() != 7 || word[0] != '#') return std::nullopt;
    unsigned bits = 0;
    if (std::from_chars(word.data() + 1, word.data() + 7, bits, 16).ptr != word.data() + 7)
        return std::nullopt;
    return Meaning::Colour{static_cast<std::uint8_t>(bits >> 16), static_cast<std::uint8_t>(bits >> 8),
                           static_cast<std::uint8_t>(bits)};
}

}  // namespace volfilter::render
