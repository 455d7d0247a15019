#pragma once

#include <fmt/core.h>

#include <cstddef>
#include <string>
#include <string_view>

#include "volfilter/error.hpp"

namespace volfilter::io {

/// Text from a file, fit for one line of a terminal: control characters and bytes that are not UTF-8 are
/// spelled as escapes, and what goes past `limit` bytes is left out.
std::string printable(std::string_view text, std::size_t limit = 80);

[[noreturn]] void throw_file_error(fmt::string_view message, fmt::format_args arguments);

/// Throws a FileError.
template <class... Arguments>
[[noreturn]] void refuse(fmt::format_string<Arguments...> message, Arguments&&... arguments) {
    throw_file_error(message, fmt::make_format_args(arguments...));
}

/// The same where an option would mend it.
template <class... Arguments>
[[noreturn]] void refuse_without(const char* option, fmt::format_string<Arguments...> message,
                                 Arguments&&... arguments) {
    throw FileError(fmt::format(message, std::forward<Arguments>(arguments)...), {.remedy = option});
}

template <class... Arguments>
void warn(const MessageHandler& handler, fmt::format_string<Arguments...> message, Arguments&&... arguments) {
    if (handler) handler(fmt::vformat(message, fmt::make_format_args(arguments...)));
}

}  // namespace volfilter::io
