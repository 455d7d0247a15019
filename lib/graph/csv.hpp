#pragma once

#include <fmt/format.h>

#include <cmath>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "volfilter/results.hpp"

/// Tables as text. Nothing here depends on the locale.
namespace volfilter::csv {

inline bool is_whole(double value) {
    return std::abs(value) < 0x1p63 && value == static_cast<double>(static_cast<std::int64_t>(value));
}

/// With the fewest digits that read back as the same number. Whole numbers have no exponent.
inline void append_number(std::string& text, double value) {
    if (is_whole(value)) {
        const fmt::format_int digits(static_cast<std::int64_t>(value));
        text.append(digits.data(), digits.size());
    } else {
        text += std::isnan(value) ? "nan" : fmt::format("{}", value);
    }
}

/// In quotes where RFC 4180 or a reader that trims needs them. A spreadsheet would run text that begins like
/// a formula, even in quotes, so an apostrophe goes before that.
inline void append_text(std::string& text, std::string_view cell) {
    const std::size_t first = cell.find_first_not_of(" \t\r\n");
    const bool is_formula = first != std::string_view::npos && cell.find_first_of("=+-@") == first;
    const bool is_quoted = cell.find_first_of(",;\"\t\r\n") != std::string_view::npos ||
                           cell.starts_with(' ') || cell.ends_with(' ');
    if (is_quoted) text += '"';
    if (is_formula) text += '\'';
    for (const char c : cell) text.append(c == '"' ? 2 : 1, c);
    if (is_quoted) text += '"';
}

/// The names are the library's own, and need no quotes.
inline std::string heading(const std::vector<std::string>& columns) {
    return fmt::format("{}\n", fmt::join(columns, ","));
}

/// Null unless the report has the cell more exactly than its rows do.
inline const std::string* digits_of(const Report& report, std::size_t row, std::size_t column) {
    const auto found = report.digits.find({row, column});
    return found != report.digits.end() ? &found->second : nullptr;
}

/// Null unless the cell is text.
inline const std::string* text_of(const Report& report, std::size_t row, std::size_t column) {
    const auto found = report.texts.find({row, column});
    return found != report.texts.end() ? &found->second : nullptr;
}

inline void append_cell(std::string& text, const Report& report, std::size_t row, std::size_t column) {
    if (const std::string* cell = text_of(report, row, column)) return append_text(text, *cell);
    const std::string* digits = digits_of(report, row, column);
    digits != nullptr ? void(text += *digits) : append_number(text, report.rows[row][column]);
}

inline std::string lines(const Report& report) {
    std::string text;
    for (std::size_t row = 0; row < report.rows.size(); ++row) {
        for (std::size_t i = 0; i < report.rows[row].size(); ++i) {
            append_cell(text, report, row, i);
            text += i + 1 < report.rows[row].size() ? ',' : '\n';
        }
    }
    return text;
}

}  // namespace volfilter::csv
