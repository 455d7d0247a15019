#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

/// Words and numbers as users type them. Nothing here depends on the locale.
namespace volfilter::text {

std::string lower(std::string_view text);
std::string_view trim(std::string_view text);
std::vector<std::string_view> split(std::string_view text, char separator);
/// The runs of characters between white space.
std::vector<std::string_view> words(std::string_view text);

/// The text itself if it is UTF-8. Otherwise its bytes are taken as Latin-1.
std::string as_utf8(std::string_view text);

/// Empty unless the whole text is one number.
std::optional<double> to_number(std::string_view text);
/// The same, but a 64-bit integer that is written in full keeps all of its digits.
std::optional<long double> to_exact_number(std::string_view text);
std::optional<std::int64_t> to_integer(std::string_view text);

/// Throws for all but an integer from 0.
std::int64_t parse_count(std::string_view text);
/// Reads "64MiB", "1.5GB" and the like.
std::size_t parse_bytes(std::string_view text);
/// Rounds up, to a form that `parse_bytes` reads.
std::string format_bytes(std::size_t bytes);

/// "; did you mean 'x'?" for the candidate nearest to `word`, or nothing if none is near.
std::string suggestion(std::string_view word, const std::vector<std::string>& candidates);

}  // namespace volfilter::text
