#include "core/text.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <bit>
#include <charconv>
#include <cmath>
#include <numeric>

#include "volfilter/error.hpp"

namespace volfilter::text {
namespace {

/// Strictly, as JSON and Python want it: no longer form than needed, and no surrogate.
bool is_utf8(std::string_view text) {
    constexpr std::array<std::uint32_t, 5> least_code{0, 0, 0x80, 0x800, 0x10000};
    for (std::size_t at = 0; at < text.size();) {
        const auto first = static_cast<unsigned char>(text[at++]);
        const int length = std::countl_one(first);
        if (length == 0) continue;
        if (length == 1 || length > 4) return false;
        std::uint32_t code = first & (0x7fU >> length);
        for (int i = 1; i < length; ++i, ++at) {
            if (at == text.size() || (text[at] & 0xc0) != 0x80) return false;
            code = code << 6 | (text[at] & 0x3f);
        }
        if (code < least_code[length] || code > 0x10ffff || (code >= 0xd800 && code < 0xe000)) return false;
    }
    return true;
}

constexpr std::string_view white_space = " \t\r\n\f\v";

template <class T>
std::optional<T> convert(std::string_view text) {
    if (text.starts_with('+') && !text.starts_with("+-")) text.remove_prefix(1);
    T value{};
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
    if (error != std::errc{} || end != text.data() + text.size()) return std::nullopt;
    return value;
}

std::size_t edit_distance(std::string_view a, std::string_view b) {
    std::vector<std::size_t> row(b.size() + 1);
    std::iota(row.begin(), row.end(), 0);
    for (const char letter : a) {
        std::size_t diagonal = row[0]++;
        for (std::size_t j = 1; j <= b.size(); ++j) {
            const std::size_t replaced = diagonal + (letter == b[j - 1] ? 0 : 1);
            diagonal = row[j];
            row[j] = std::min({replaced, row[j] + 1, row[j - 1] + 1});
        }
    }
    return row.back();
}

}  // namespace

std::string lower(std::string_view text) {
    std::string result(text);
    for (char& c : result) {
        if (c >= 'A' && c <= 'Z') c = static_cast<char>(c - 'A' + 'a');
    }
    return result;
}

std::string_view trim(std::string_view text) {
    const std::size_t first = text.find_first_not_of(white_space);
    if (first == std::string_view::npos) return {};
    return text.substr(first, text.find_last_not_of(white_space) - first + 1);
}

std::vector<std::string_view> split(std::string_view text, char separator) {
    std::vector<std::string_view> parts;
    for (;;) {
        const std::size_t end = text.find(separator);
        parts.push_back(text.substr(0, end));
        if (end == std::string_view::npos) return parts;
        text.remove_prefix(end + 1);
    }
}

std::vector<std::string_view> words(std::string_view text) {
    std::vector<std::string_view> found;
    for (text = trim(text); !text.empty(); text = trim(text.substr(found.back().size()))) {
        found.push_back(text.substr(0, text.find_first_of(white_space)));
    }
    return found;
}

std::string as_utf8(std::string_view text) {
    if (is_utf8(text)) return std::string(text);
    std::string converted;
    for (const char c : text) {
        const auto code = static_cast<unsigned char>(c);
        if (code >= 0x80) converted += static_cast<char>(0xc0 | code >> 6);
        converted += static_cast<char>(code >= 0x80 ? code & 0xbf : code);
    }
    return converted;
}

std::optional<double> to_number(std::string_view text) {
    return convert<double>(text);
}

std::optional<long double> to_exact_number(std::string_view text) {
    const std::optional<double> number = to_number(text);
    if (!number || !(std::abs(*number) >= 0x1p53)) return number;
    const std::string_view digits =
        trim(text.substr(std::min(text.find_first_of("0123456789."), text.size())));
    std::uint64_t magnitude = 0;
    const auto [end, error] = std::from_chars(digits.data(), digits.data() + digits.size(), magnitude);
    if (error != std::errc() || end != digits.data() + digits.size()) return number;
    return std::copysign(static_cast<long double>(magnitude), *number);
}

std::optional<std::int64_t> to_integer(std::string_view text) {
    return convert<std::int64_t>(text);
}

std::int64_t parse_count(std::string_view text) {
    const std::optional<std::int64_t> number = to_integer(text);
    if (!number || *number < 0) throw ArgumentError(fmt::format("'{}' is not a count from 0", text));
    return *number;
}

std::size_t parse_bytes(std::string_view text) {
    const std::string typed = lower(trim(text));
    const std::size_t digits = std::min(typed.find_first_not_of("0123456789."), typed.size());
    const std::optional<double> number = to_number(std::string_view(typed).substr(0, digits));
    const std::string_view unit = trim(std::string_view(typed).substr(digits));

    double scale = unit == "b" ? 1 : 0;
    int power = 0;
    for (const std::string prefix : {"k", "m", "g", "t"}) {
        ++power;
        if (unit == prefix || unit == prefix + "ib") scale = std::pow(1024, power);
        if (unit == prefix + "b") scale = std::pow(1000, power);
    }
    if (!number || *number * scale < 1 || *number * scale > 0x1p62) {
        throw ArgumentError(fmt::format("'{}' is not a memory size; write it like 64MiB or 2GiB", text));
    }
    return static_cast<std::size_t>(*number * scale);
}

std::string format_bytes(std::size_t bytes) {
    constexpr std::array units{"B", "KiB", "MiB", "GiB", "TiB"};
    auto value = static_cast<double>(bytes);
    std::size_t unit = 0;
    for (; value >= 1024 && unit + 1 < units.size(); ++unit) value /= 1024;
    return fmt::format("{}{}", std::ceil(value * 10) / 10, units[unit]);
}

std::string suggestion(std::string_view word, const std::vector<std::string>& candidates) {
    const std::string typed = lower(word);
    std::size_t least = std::min<std::size_t>(typed.size() / 3 + 2, 4);
    std::string nearest;
    for (const std::string& candidate : candidates) {
        const bool begun = typed.size() >= 3 && candidate.starts_with(typed);
        const std::size_t distance = begun ? 1 : edit_distance(typed, candidate);
        if (distance < least) {
            least = distance;
            nearest = candidate;
        }
    }
    return nearest.empty() ? "" : fmt::format("; did you mean '{}'?", nearest);
}

}  // namespace volfilter::text
