#pragma once

#include <fmt/format.h>

#include <cmath>
#include <cstdint>
#include <string>
#include <vector>

/// Tables of numbers as text. Nothing here depends on the locale.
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

/// The names are the library's own, and need no quotes.
inline std::string heading(const std::vector<std::string>& columns) {
    return fmt::format("{}\n", fmt::join(columns, ","));
}

inline std::string lines(const std::vector<std::vector<double>>& rows) {
    std::string text;
    for (const std::vector<double>& row : rows) {
        for (std::size_t i = 0; i < row.size(); ++i) {
            append_number(text, row[i]);
            text += i + 1 < row.size() ? ',' : '\n';
        }
    }
    return text;
}

}  // namespace volfilter::csv
