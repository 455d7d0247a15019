#include "frameworks/wide/terms.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>

namespace volfilter::frameworks {
namespace terms {
namespace {

using wide::is_double;
using wide::is_wide;
using Term = Expression::Term;
using Bounds = Term::Bounds;
using Kind = Term::Kind;
using Operands = std::vector<Expression>;

/// The most that `Exact` in arithmetic.cl can divide by.
constexpr double largest_exact = 0x1p36;
constexpr Bounds truth{0, 1};

Bounds bounds_of(PixelType type) {
    return {lowest_value(type), highest_value(type)};
}
Bounds hull(const Bounds& a, const Bounds& b) {
    return {std::min(a.low, b.low), std::max(a.high, b.high)};
}
double magnitude(const Bounds& bounds) {
    return std::max(-bounds.low, bounds.high);
}

bool is_whole(const Expression& a) {
    return a->kind == Kind::integer;
}
bool is_number(const Expression& a) {
    return a->kind == Kind::number;
}
/// An integer that a float may not hold.
bool is_large(const Expression& a) {
    return is_whole(a) && magnitude(a->bounds) > 0x1p24;
}

Expression integer(Bounds bounds, std::string code, Operands operands) {
    return Expression(Term{Kind::integer, bounds, std::move(code), std::move(operands)});
}
/// A float that is one of its operands, or a conversion.
Expression chosen(std::string code, Operands operands) {
    const bool makes_nan = std::ranges::any_of(operands, [](const Expression& a) { return a->makes_nan; });
    return Expression(Term{Kind::real, {}, std::move(code), std::move(operands), 1, makes_nan});
}
Expression computed(std::string code, Operands operands, double cost = 1) {
    return Expression(Term{Kind::real, {}, std::move(code), std::move(operands), cost, true});
}
Expression real(const Expression& a) {
    if (is_wide(a)) return wide::converted(a, PixelType::float32);
    return is_whole(a) ? chosen("(float){0}", {a}) : a;
}
/// What is not 0 where `a` is true.
Expression tested(const Expression& a) {
    return is_double(a) ? integer(truth, "{0} << 1 != 0", {a}) : a;
}

/// What the host makes of a number.
template <class Function>
Expression derived(const Expression& number, Function function, Kind kind = Kind::number,
                   Bounds bounds = {}) {
    return Expression(Term{.kind = kind,
                           .bounds = bounds,
                           .value = [=](std::int64_t channel) { return function(number->value(channel)); },
                           .values = number->values});
}

/// What the host makes of two.
template <class Function>
Expression folded(const Expression& a, const Expression& b, Function function) {
    Term term{.kind = Kind::number, .values = a->values};
    term.value = [=](std::int64_t channel) { return function(a->value(channel), b->value(channel)); };
    term.values.insert(term.values.end(), b->values.begin(), b->values.end());
    return Expression(std::move(term));
}

/// `a symbol b` of integers, in a type that holds both and the result.
Expression exactly(const Expression& a, std::string_view symbol, const Expression& b, Bounds result) {
    const std::string_view type = hull(hull(a->bounds, b->bounds), result).type();
    const Expression exact = integer(result, fmt::format("({0}){{0}} {1} ({0}){{1}}", type, symbol), {a, b});
    return magnitude(result) <= largest_exact ? exact : real(exact);
}

/// Of a large integer and a float or number.
Expression large_sum(const Expression& large, const Expression& other) {
    if (!is_number(other)) return computed("mixed_sum({0}, {1})", {large, other}, 16);
    const auto whole = [](double number) { return std::abs(number) < 0x1p60 ? std::rint(number) : 0; };
    return computed("rounded_sum({0} + {1}, {2})",
                    {large, derived(other, whole, Kind::integer, {-0x1p60, 0x1p60}),
                     derived(other, [=](double number) { return number - whole(number); })},
                    12);
}

/// A call of a function of two `Exact`.
Expression of_exact(std::string_view function, const Expression& a, const Expression& b) {
    const auto kind = [](const Expression& operand) { return is_whole(operand) ? "integer" : "float"; };
    return computed(fmt::format("{}(exact_{}({{0}}), exact_{}({{1}}))", function, kind(a), kind(b)), {a, b},
                    200);
}

/// The integer that `other` compares with as it does with `number`. NaN becomes one that it never passes.
Expression stand_in(const Expression& number, const Expression& other, bool round_up, bool is_on_the_left) {
    const Bounds bounds{other->bounds.low - 1, other->bounds.high + 1};
    const auto rounded = [=](double value) {
        if (std::isnan(value)) return is_on_the_left ? bounds.high : bounds.low;
        return std::clamp(round_up ? std::ceil(value) : std::floor(value), bounds.low, bounds.high);
    };
    return derived(number, rounded, Kind::integer, bounds);
}

Expression compared(const Expression& a, const Expression& b, bool or_equal) {
    const std::string_view symbol = or_equal ? "<=" : "<";
    if (is_wide(a) || is_wide(b))
        return integer(truth, fmt::format("{{0}} {} 0", symbol), {wide::order(a, b)});
    if (is_whole(a) && is_whole(b)) return exactly(a, symbol, b, truth);
    if (is_whole(a) && is_number(b)) return exactly(a, symbol, stand_in(b, a, !or_equal, false), truth);
    if (is_number(a) && is_whole(b)) return exactly(stand_in(a, b, or_equal, true), symbol, b, truth);
    if (is_large(a) || is_large(b)) return integer(truth, fmt::format("{{0}} {} 0", symbol), {a - b});
    return integer(truth, fmt::format("{{0}} {} {{1}}", symbol), {real(a), real(b)});
}

/// `a` where `a symbol b`, else `b`.
Expression extreme(const Expression& a, char symbol, const Expression& b, Bounds result) {
    if (is_wide(a) || is_wide(b)) return wide::either((symbol == '<' ? a < b : a > b) || a.is_nan(), a, b);
    if (!is_whole(a) || !is_whole(b)) {
        return chosen(fmt::format("({{0}} {} {{1}}) | ({{0}} != {{0}}) ? {{0}} : {{1}}", symbol),
                      {real(a), real(b)});
    }
    return integer(result,
                   fmt::format("({0}){{0}} {1} ({0}){{1}} ? ({0}){{0}} : ({0}){{1}}",
                               hull(a->bounds, b->bounds).type(), symbol),
                   {a, b});
}

struct Function {
    std::string_view name;
    std::string_view on_device;
    double (*on_host)(double);
    double cost;
};

constexpr std::array<Function, 16> functions{{
    {"sqrt", "sqrt", [](double x) { return std::sqrt(x); }, 8},
    {"exp", "exp", [](double x) { return std::exp(x); }, 200},
    {"log", "log", [](double x) { return std::log(x); }, 200},
    {"log2", "log2", [](double x) { return std::log2(x); }, 200},
    {"log10", "log10", [](double x) { return std::log10(x); }, 200},
    {"sin", "sin", [](double x) { return std::sin(x); }, 200},
    {"cos", "cos", [](double x) { return std::cos(x); }, 200},
    {"tan", "tan", [](double x) { return std::tan(x); }, 200},
    {"asin", "asin", [](double x) { return std::asin(x); }, 200},
    {"acos", "acos", [](double x) { return std::acos(x); }, 200},
    {"atan", "atan", [](double x) { return std::atan(x); }, 200},
    {"tanh", "tanh", [](double x) { return std::tanh(x); }, 200},
    {"round", "nearest_whole", [](double x) { return std::rint(x); }, 6},
    {"floor", "whole_below", [](double x) { return std::floor(x); }, 8},
    {"ceil", "whole_above", [](double x) { return std::ceil(x); }, 8},
    {"trunc", "whole_towards_zero", [](double x) { return std::trunc(x); }, 8},
}};

}  // namespace
}  // namespace terms

std::string_view Expression::Term::Bounds::type() const {
    if (low >= 0 && high < 0x1p8) return "uchar";
    if (low >= -0x1p7 && high < 0x1p7) return "char";
    if (low >= 0 && high < 0x1p16) return "ushort";
    if (low >= -0x1p15 && high < 0x1p15) return "short";
    if (low >= -0x1p31 && high < 0x1p31) return "int";
    return low >= 0 && high < 0x1p32 ? "uint" : "long";
}

Expression::Expression(Term term) : term_(std::make_shared<const Term>(std::move(term))) {}

Expression::Expression(const Node& node)
    : Expression(Term{.kind = !is_native(node->info.type)   ? Term::Kind::wide
                              : is_integer(node->info.type) ? Term::Kind::integer
                                                            : Term::Kind::real,
                      .bounds = terms::bounds_of(node->info.type),
                      .node = node,
                      .wide_type = node->info.type}) {}

Expression::Expression(double constant)
    : Expression(number([constant](std::int64_t) { return constant; }, {})) {}

Expression::Expression(const Value<Numbers>& numbers)
    : Expression(of(numbers, [](const Numbers& all, std::int64_t channel) {
          if (all.size() != 1 && channel >= std::ssize(all))
              throw ArgumentError("an expression takes one number, or one for each channel");
          return all[all.size() == 1 ? 0 : channel];
      })) {}

Expression Expression::number(PerChannel value, std::vector<AnyValue> values) {
    return Expression(
        Term{.kind = Term::Kind::number, .value = std::move(value), .values = std::move(values)});
}

Expression Expression::to(PixelType type) const {
    using namespace terms;
    if (is_wide(*this) || !is_native(type)) return wide::converted(*this, type);
    if (!is_integer(type))
        return is_number(*this) ? derived(*this, std::identity(), Kind::real) : real(*this);
    const Bounds range = bounds_of(type);
    if (is_number(*this)) {
        const auto rounded = [range](double number) {
            return std::isnan(number) ? 0 : std::clamp(std::rint(number), range.low, range.high);
        };
        return derived(*this, rounded, Kind::integer, range);
    }
    if (!is_whole(*this)) {
        return integer(range,
                       size_of(type) == 4
                           ? fmt::format("round_to_{}({{0}})", range.type())
                           : fmt::format("round_within({{0}}, {}.0f, {}.0f)", range.low, range.high),
                       {*this});
    }
    Expression value = *this;
    const auto limit = [](double at) {
        return integer({at, at}, fmt::format("{}L", static_cast<std::int64_t>(at)), {});
    };
    if (value->bounds.low < range.low) value = max(value, limit(range.low));
    if (value->bounds.high > range.high) value = min(value, limit(range.high));
    return integer(range, "{0}", {value});
}

Expression Expression::warning_if(const Expression& condition, std::string message) const {
    const Expression value = terms::is_number(*this) ? to(PixelType::float32) : *this;
    Term term{value->kind,      value->bounds,     "{0}", {value, !!condition}, 2,
              value->makes_nan, std::move(message)};
    term.wide_type = value->wide_type;
    return Expression(std::move(term));
}

Expression refusing_if(const Expression& value, const Expression& condition, std::string message,
                       Error::Facts facts) {
    Expression::Term term = *value.warning_if(condition, std::move(message)).operator->();
    term.refusal = std::move(facts);
    return Expression(std::move(term));
}

Expression Expression::is_nan() const {
    return terms::integer(terms::truth,
                          terms::is_double(*this) ? "wide_is_nan({0}, WIDE_FLOAT)" : "{0} != {0}", {*this});
}

Expression Expression::min(const Expression& a, const Expression& b) {
    return terms::extreme(a, '<', b,
                          {std::min(a->bounds.low, b->bounds.low), std::min(a->bounds.high, b->bounds.high)});
}

Expression Expression::max(const Expression& a, const Expression& b) {
    return terms::extreme(a, '>', b,
                          {std::max(a->bounds.low, b->bounds.low), std::max(a->bounds.high, b->bounds.high)});
}

Expression Expression::where(const Expression& condition, const Expression& then,
                             const Expression& otherwise) {
    using namespace terms;
    if (is_wide(then) || is_wide(otherwise)) return wide::either(condition, then, otherwise);
    if (!is_whole(then) || !is_whole(otherwise))
        return chosen("{0} != 0 ? {1} : {2}", {tested(condition), real(then), real(otherwise)});
    const Bounds bounds = hull(then->bounds, otherwise->bounds);
    return integer(bounds, fmt::format("{{0}} != 0 ? ({0}){{1}} : ({0}){{2}}", bounds.type()),
                   {tested(condition), then, otherwise});
}

Expression Expression::abs(const Expression& a) {
    using namespace terms;
    if (is_double(a)) return wide::with_sign(a, "{0} & ~WIDE_SIGN");
    if (!is_whole(a)) return computed("magnitude_of({0})", {real(a)});
    return a->bounds.low >= 0 ? a : integer({0, magnitude(a->bounds)}, "{0}", {max(a, -a)});
}

Expression Expression::pow(const Expression& base, const Expression& exponent) {
    using namespace terms;
    if (is_number(base) && is_number(exponent))
        return folded(base, exponent, [](double x, double y) { return std::pow(x, y); });
    return computed("pow({0}, {1})", {real(base), real(exponent)}, 800);
}

Expression Expression::atan2(const Expression& y, const Expression& x) {
    return terms::computed("atan2({0}, {1})", {terms::real(y), terms::real(x)}, 400);
}

Expression Expression::function(std::string_view name, const Expression& argument) {
    using namespace terms;
    const auto* found = std::ranges::find(functions, name, &Function::name);
    if (found == functions.end()) throw ArgumentError(fmt::format("there is no function '{}'", name));
    if (is_number(argument)) return derived(argument, found->on_host);
    return computed(fmt::format("{}({{0}})", found->on_device), {real(argument)}, found->cost);
}

std::vector<std::string> Expression::function_names() {
    std::vector<std::string> names;
    names.reserve(terms::functions.size());
    for (const terms::Function& function : terms::functions) names.emplace_back(function.name);
    return names;
}

// GCC gives a function that only a friend declaration names the visibility of its definition.
#pragma GCC visibility push(default)

Expression operator+(const Expression& a, const Expression& b) {
    using namespace terms;
    if (is_number(a) && is_number(b)) return folded(a, b, std::plus());
    if (is_wide(a) || is_wide(b)) return wide::sum(a, b, std::plus());
    if (is_whole(a) && is_whole(b))
        return exactly(a, "+", b, {a->bounds.low + b->bounds.low, a->bounds.high + b->bounds.high});
    if (is_large(a) || is_large(b)) return is_large(a) ? large_sum(a, b) : large_sum(b, a);
    return computed("{0} + {1}", {real(a), real(b)});
}

Expression operator-(const Expression& a, const Expression& b) {
    using namespace terms;
    if (is_number(a) && is_number(b)) return folded(a, b, std::minus());
    if (is_wide(a) || is_wide(b)) return wide::sum(a, b, std::minus());
    if (is_whole(a) && is_whole(b))
        return exactly(a, "-", b, {a->bounds.low - b->bounds.high, a->bounds.high - b->bounds.low});
    if (is_large(a) || is_large(b)) return a + -b;
    return computed("{0} - {1}", {real(a), real(b)});
}

Expression operator*(const Expression& a, const Expression& b) {
    using namespace terms;
    if (is_number(a) && is_number(b)) return folded(a, b, std::multiplies());
    if (is_wide(a) || is_wide(b)) return is_wide(a) ? real(a) * b : a * real(b);
    if (is_whole(a) && is_whole(b)) {
        const Bounds& x = a->bounds;
        const Bounds& y = b->bounds;
        const auto [low, high] =
            std::minmax({x.low * y.low, x.low * y.high, x.high * y.low, x.high * y.high});
        const double most = magnitude({low, high});
        if (most < 0x1p63) return exactly(a, "*", b, {low, high});
        if (most >= 0x1p64) return a * real(b);
    }
    if (is_large(a) || is_large(b)) return of_exact("product", a, b);
    return computed("{0} * {1}", {real(a), real(b)});
}

Expression operator/(const Expression& a, const Expression& b) {
    using namespace terms;
    if (is_number(a) && is_number(b)) return folded(a, b, std::divides());
    if (is_wide(a) || is_wide(b)) return is_wide(a) ? real(a) / b : a / real(b);
    if (is_large(a) || is_large(b)) return of_exact("quotient", a, b);
    return computed("float_quotient({0}, {1})", {real(a), real(b)}, 8);
}

Expression operator-(const Expression& a) {
    using namespace terms;
    if (is_number(a) && a->exact)
        return wide::exact_number([a](std::int64_t c) { return -a->exact(c); }, a->values);
    if (is_number(a)) return derived(a, std::negate());
    if (is_double(a)) return wide::with_sign(a, "{0} ^ WIDE_SIGN");
    if (!is_whole(a)) return computed("-{0}", {real(a)});
    const Bounds result{-a->bounds.high, -a->bounds.low};
    return integer(result, fmt::format("-({}){{0}}", hull(a->bounds, result).type()), {a});
}

Expression operator<(const Expression& a, const Expression& b) {
    return terms::compared(a, b, false);
}

Expression operator<=(const Expression& a, const Expression& b) {
    return terms::compared(a, b, true);
}

Expression operator&&(const Expression& a, const Expression& b) {
    return terms::integer(terms::truth, "({0} != 0) & ({1} != 0)", {terms::tested(a), terms::tested(b)});
}

Expression operator||(const Expression& a, const Expression& b) {
    return terms::integer(terms::truth, "({0} != 0) | ({1} != 0)", {terms::tested(a), terms::tested(b)});
}

Expression operator!(const Expression& a) {
    return terms::integer(terms::truth, "{0} == 0", {terms::tested(a)});
}

#pragma GCC visibility pop

}  // namespace volfilter::frameworks
