#include "filters/voxelwise/parser.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <numbers>

#include "core/text.hpp"
#include "frameworks/wide/terms.hpp"

namespace volfilter {
namespace {

using frameworks::Expression;
using Arguments = std::vector<Expression>;

struct Callable {
    std::size_t arguments;
    std::function<Expression(const Arguments&)> make;
    bool takes_more = false;
};

const std::map<std::string, Callable>& callables() {
    static const auto& all = *[] {
        const auto over_all = [](auto pair) {
            return [pair](const Arguments& x) {
                Expression result = x[0];
                for (std::size_t i = 1; i < x.size(); ++i) result = pair(result, x[i]);
                return result;
            };
        };
        auto* table = new std::map<std::string, Callable>{
            // never destroyed: a run may outlast main()
            {"abs", {1, [](const Arguments& x) { return Expression::abs(x[0]); }}},
            {"isnan", {1, [](const Arguments& x) { return x[0].is_nan(); }}},
            {"isinf", {1, [](const Arguments& x) { return Expression::abs(x[0]) == HUGE_VAL; }}},
            {"isfinite", {1, [](const Arguments& x) { return Expression::abs(x[0]) < HUGE_VAL; }}},
            {"min", {2, over_all(Expression::min), true}},
            {"max", {2, over_all(Expression::max), true}},
            {"pow", {2, over_all(Expression::pow)}},
            {"atan2", {2, over_all(Expression::atan2)}},
            {"clamp",
             {3, [](const Arguments& x) { return Expression::min(Expression::max(x[0], x[1]), x[2]); }}},
            {"where", {3, [](const Arguments& x) { return Expression::where(x[0], x[1], x[2]); }}},
        };
        for (const std::string& name : Expression::function_names())
            table->emplace(
                name, Callable{1, [name](const Arguments& x) { return Expression::function(name, x[0]); }});
        return table;
    }();
    return all;
}

/// By recursive descent, with a function for each level of precedence, the loosest first.
class ExpressionParser {
public:
    ExpressionParser(std::string_view text, const Variables& variables) : text_(text), variables_(variables) {
        advance();
    }

    Expression whole() {
        Expression result = choice();
        if (token_ == ")") refuse("this ) closes nothing");
        if (!token_.empty()) refuse_for_want_of("an operator");
        return result;
    }

private:
    Expression choice() {
        Expression condition = either();
        if (!take("?")) return condition;
        const Expression then = nested(&ExpressionParser::choice);
        expect(":");
        return Expression::where(condition, then, nested(&ExpressionParser::choice));
    }

    Expression either() {
        Expression result = both();
        while (take("||")) result = result || both();
        return result;
    }

    Expression both() {
        Expression result = comparison();
        while (take("&&")) result = result && comparison();
        return result;
    }

    bool at_comparison() const {
        return token_ == "<" || token_ == "<=" || token_ == ">" || token_ == ">=" || token_ == "==" ||
               token_ == "!=";
    }

    Expression comparison() {
        Expression a = sum();
        if (!at_comparison()) return a;
        const std::string_view symbol = advance();
        const Expression b = sum();
        // C and Python read a < v < b differently.
        if (at_comparison()) refuse("comparisons do not chain; write a < v && v < b");
        if (symbol[0] == '<') return symbol == "<" ? a < b : a <= b;
        if (symbol[0] == '>') return symbol == ">" ? a > b : a >= b;
        return symbol == "==" ? a == b : a != b;
    }

    Expression sum() {
        Expression result = product();
        while (token_ == "+" || token_ == "-")
            result = advance() == "+" ? result + product() : result - product();
        return result;
    }

    Expression product() {
        Expression result = prefixed();
        while (token_ == "*" || token_ == "/")
            result = advance() == "*" ? result * prefixed() : result / prefixed();
        return result;
    }

    Expression prefixed() {
        if (take("-")) return -nested(&ExpressionParser::prefixed);
        if (take("+")) return nested(&ExpressionParser::prefixed);
        if (take("!")) return !nested(&ExpressionParser::prefixed);
        return power();
    }

    Expression power() {
        Expression base = primary();
        if (!take("^") && !take("**")) return base;
        const std::size_t start = start_;
        const Expression exponent = nested(&ExpressionParser::prefixed);
        // A product is exact, and many times as fast.
        const bool is_square = base->kind != Expression::Term::Kind::number &&
                               text::trim(text_.substr(start, start_ - start)) == "2";
        return is_square ? base * base : Expression::pow(base, exponent);
    }

    Expression primary() {
        if (take("(")) {
            Expression inner = nested(&ExpressionParser::choice);
            expect(")");
            return inner;
        }
        if (token_.empty() || !(is_name_character(token_[0]) || token_[0] == '.' || token_[0] == '@'))
            refuse_for_want_of("a value");
        if (starts_number(token_[0])) return number();
        const std::size_t start = start_;
        const std::string name(advance());
        return token_ == "(" ? call(name, start) : variable(name, start);
    }

    Expression number() {
        const std::optional<long double> value = text::to_exact_number(token_);
        if (!value) refuse(fmt::format("'{}' is not a number; a product needs *", shortened(token_)));
        const auto nearest = static_cast<float>(*value);
        if (std::isinf(nearest) || (nearest == 0 && *value != 0))
            refuse("this number is beyond the range of float32");
        advance();
        return frameworks::wide::exact_number([number = *value](std::int64_t /*channel*/) { return number; });
    }

    Expression variable(const std::string& name, std::size_t start) const {
        if (name[0] == '@' || std::ranges::count(variables_.names, name) > 0) {
            try {
                return variables_.value_of(name);
            } catch (const ArgumentError& error) {
                refuse_at(start, error.what());
            }
        }
        const std::string word = text::lower(name);
        if (word == "pi") return std::numbers::pi;
        if (word == "inf") return HUGE_VAL;
        if (word == "nan") return std::nan("");
        if (callables().contains(word))
            refuse_at(start, fmt::format("{0} is a function; write {0}(...)", word));
        refuse_at(start,
                  fmt::format("nothing is named '{0}'; the voxel is v, and --with {0}=FILE names another",
                              shortened(name)));
    }

    Expression call(const std::string& name, std::size_t start) {
        const auto found = callables().find(text::lower(name));
        if (found == callables().end()) {
            std::vector<std::string> names;
            for (const auto& entry : callables()) names.push_back(entry.first);
            refuse_at(start, fmt::format("there is no function '{}'{}", shortened(name),
                                         text::suggestion(name, names)));
        }
        expect("(");
        Arguments arguments{nested(&ExpressionParser::choice)};
        while (take(",")) arguments.push_back(nested(&ExpressionParser::choice));
        expect(")");
        const Callable& callable = found->second;
        if (arguments.size() < callable.arguments ||
            (arguments.size() > callable.arguments && !callable.takes_more)) {
            refuse_at(start, fmt::format("{} takes {}{} argument{}, not {}", found->first,
                                         callable.takes_more ? "at least " : "", callable.arguments,
                                         callable.arguments == 1 ? "" : "s", arguments.size()));
        }
        return callable.make(arguments);
    }

    Expression nested(Expression (ExpressionParser::*rule)()) {
        if (++depth_ > max_expression_depth)
            refuse(fmt::format("an expression nests at most {} deep", max_expression_depth));
        Expression result = (this->*rule)();
        --depth_;
        return result;
    }

    static bool starts_number(char c) { return c == '.' || (c >= '0' && c <= '9'); }

    /// Moves to the next token, which is empty at the end, and gives the one that it leaves.
    std::string_view advance() {
        start_ = std::min(text_.find_first_not_of(" \t\r\n", start_ + token_.size()), text_.size());
        const std::string_view rest = text_.substr(start_);
        std::size_t length = 1;
        if (!rest.empty() && (is_name_character(rest[0]) || rest[0] == '.' || rest[0] == '@')) {
            const auto goes_on = [&](char before, char c) {
                const bool signs_exponent = (c == '+' || c == '-') && (before == 'e' || before == 'E');
                return is_name_character(c) || (starts_number(rest[0]) && (c == '.' || signs_exponent));
            };
            while (length < rest.size() && goes_on(rest[length - 1], rest[length])) ++length;
        }
        for (const std::string_view pair : {"<=", ">=", "==", "!=", "&&", "||", "**"}) {
            if (rest.starts_with(pair)) length = 2;
        }
        return std::exchange(token_, rest.substr(0, length));
    }

    bool take(std::string_view symbol) {
        if (token_ != symbol) return false;
        advance();
        return true;
    }

    void expect(std::string_view symbol) {
        if (!take(symbol)) refuse_for_want_of(fmt::format("'{}'", symbol));
    }

    /// Cuts before a character, never within one.
    static std::string shortened(std::string_view text) {
        std::size_t length = 30;
        if (text.size() <= length) return std::string(text);
        while (length > 0 && (text[length] & 0xC0) == 0x80) --length;
        return std::string(text.substr(0, length)) + "...";
    }

    [[noreturn]] void refuse_for_want_of(std::string_view wanted) const {
        if (token_ == "=" || token_ == "&" || token_ == "|")
            refuse(fmt::format("write {0}{0} for {0}", token_));
        const std::string word = text::lower(token_);
        if (word == "and" || word == "or")
            refuse(fmt::format("write {} for {}", word == "or" ? "||" : "&&", word));
        refuse(fmt::format("expected {}", wanted));
    }

    [[noreturn]] void refuse(std::string_view why) const { refuse_at(start_, why); }

    [[noreturn]] void refuse_at(std::size_t at, std::string_view why) const {
        const std::size_t first = at - std::min<std::size_t>(at, 30);
        std::string excerpt = fmt::format("{}{}[here]{}", first > 0 ? "..." : "",
                                          text_.substr(first, at - first), shortened(text_.substr(at)));
        std::ranges::replace_if(
            excerpt, [](char c) { return c == '\n' || c == '\r' || c == '\t'; }, ' ');
        throw ArgumentError(fmt::format("{}\nat character {}: {}", why, at + 1, excerpt));
    }

    std::string_view text_;
    const Variables& variables_;
    std::size_t start_ = 0;  ///< of the token
    std::string_view token_;
    int depth_ = 0;
};

}  // namespace

Expression parse_expression(std::string_view text, const Variables& variables) {
    if (text.size() > max_expression_length) {
        throw ArgumentError(fmt::format("an expression has at most {} characters, and this one has {}",
                                        max_expression_length, text.size()));
    }
    return ExpressionParser(text, variables).whole();
}

}  // namespace volfilter
