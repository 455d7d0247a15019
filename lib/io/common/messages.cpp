#include "io/common/messages.hpp"

#include <bit>

namespace volfilter::io {
namespace {

/// The bytes of the first character, or 0 if a terminal could take it for anything but text.
std::size_t harmless_length(std::string_view text) {
    const auto first = static_cast<unsigned char>(text[0]);
    if (first < 0x80) return first >= 0x20 && first != 0x7f ? 1 : 0;
    const auto length = static_cast<std::size_t>(std::countl_one(first));
    if (length < 2 || length > 4 || length > text.size()) return 0;
    unsigned code = first & (0x7fU >> length);
    for (std::size_t i = 1; i < length; ++i) {
        if ((text[i] & 0xc0) != 0x80) return 0;
        code = code << 6 | (text[i] & 0x3f);
    }
    const unsigned least = length == 2 ? 0xa0 : length == 3 ? 0x800 : 0x10000;
    const bool reorders = (code >= 0x2028 && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069);
    const bool surrogate = code >= 0xd800 && code <= 0xdfff;
    return code >= least && code <= 0x10ffff && !reorders && !surrogate ? length : 0;
}

}  // namespace

std::string printable(std::string_view text, std::size_t limit) {
    std::string result;
    while (!text.empty()) {
        if (result.size() >= limit) return result + "...";
        const std::size_t length = harmless_length(text);
        if (length > 0) {
            result += text.substr(0, length);
        } else {
            result += fmt::format("\\x{:02x}", static_cast<unsigned char>(text[0]));
        }
        text.remove_prefix(length > 0 ? length : 1);
    }
    return result;
}

void throw_file_error(fmt::string_view message, fmt::format_args arguments) {
    throw FileError(fmt::vformat(message, arguments));
}

}  // namespace volfilter::io
