#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "volfilter/extend/expression.hpp"

namespace volfilter {

inline constexpr std::size_t max_expression_length = 2000;
inline constexpr int max_expression_depth = 50;

constexpr bool is_name_character(char c) {
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') || c == '_';
}

/// The words that an expression may use besides its own.
struct Variables {
    std::vector<std::string> names;
    /// Called for one of `names`, or for any "@name", each time that it is used.
    std::function<frameworks::Expression(const std::string& name)> value_of;
};

/// Reads the language of docs/expressions.md. Throws ArgumentError, which points at the mistake.
frameworks::Expression parse_expression(std::string_view text, const Variables& variables);

}  // namespace volfilter
