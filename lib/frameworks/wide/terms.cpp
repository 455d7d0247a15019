#include "frameworks/wide/terms.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "graph/work.hpp"
#include "volfilter/extend/voxelwise.hpp"

namespace volfilter::frameworks::wide {
namespace {

using Term = Expression::Term;
using Kind = Term::Kind;

Expression line_of(PixelType type, std::string code, std::vector<Expression> operands, double cost = 8) {
    const Kind kind = !is_native(type) ? Kind::wide : is_integer(type) ? Kind::integer : Kind::real;
    return Expression(Term{.kind = kind,
                           .bounds = {lowest_value(type), highest_value(type)},
                           .code = std::move(code),
                           .operands = std::move(operands),
                           .cost = cost,
                           .wide_type = type});
}

long double exactly(const Expression& number, std::int64_t channel) {
    return number->exact ? number->exact(channel) : number->value(channel);
}

long double nearest_in(PixelType type, long double value) {
    if (!is_integer(type)) return static_cast<double>(value);
    return std::isnan(value) ? 0
                             : std::clamp<long double>(std::rint(value), lowest_value(type), highest(type));
}

Expression constant(const Expression& number, PixelType type) {
    const auto exact = [=](std::int64_t channel) { return nearest_in(type, exactly(number, channel)); };
    return Expression(Term{
        .kind = Kind::wide, .value = exact, .values = number->values, .wide_type = type, .exact = exact});
}

/// Of what is no number, exactly.
Expression as_wide(const Expression& a) {
    if (is_wide(a)) return a;
    return a->kind == Kind::integer ? line_of(PixelType::int64, "(long){0}", {a}, 1)
                                    : line_of(PixelType::float64, "float_to_double({0})", {a});
}

Expression as_float(const Expression& a) {
    if (a->wide_type != PixelType::float64)
        return line_of(PixelType::float32,
                       a->wide_type == PixelType::int64 ? "(float)(long){0}" : "(float){0}", {a});
    // From here on a magnitude is rounded to infinity.
    const std::string overflows = fmt::format("({{0}} & ~WIDE_SIGN) - {0}UL < WIDE_INFINITY - {0}UL",
                                              bits_of(0x1.ffffffp127L, PixelType::float64));
    return refusing_if(
        line_of(PixelType::float32, "double_to_float({0})", {a}),
        line_of(PixelType::uint8, overflows, {a}, 2),
        "float64 is computed as float32, which cannot hold a value of this volume; 'clamp -3e38 "
        "3e38' limits them");
}

/// No integer lies between a number and the nearest one, so the two differ only for that one itself.
Expression order_with_number(const Expression& a, const Expression& number) {
    const PixelType type = a->wide_type;
    const auto tie = [=](std::int64_t channel) -> double {
        const long double value = exactly(number, channel);
        const long double nearest = nearest_in(type, value);
        return std::isnan(value) ? 2 : nearest < value ? -1 : nearest > value ? 1 : 0;
    };
    const Expression at_tie(
        Term{.kind = Kind::integer, .bounds = {-1, 2}, .value = tie, .values = number->values});
    return line_of(PixelType::int8, "(({0} == 0) | ({1} == UNORDERED)) ? {1} : {0}",
                   {order(a, constant(number, type)), at_tie}, 2);
}

Expression fits_narrowed(const Expression& a) {
    return line_of(PixelType::uint8,
                   a->wide_type == PixelType::int64 ? "{0} + 0x80000000UL <= UINT_MAX" : "{0} <= UINT_MAX",
                   {a}, 2);
}

}  // namespace

Expression exact_number(const std::function<long double(std::int64_t)>& value, std::vector<AnyValue> values) {
    return Expression(
        Term{.kind = Kind::number, .value = value, .values = std::move(values), .exact = value});
}

Expression converted(const Expression& a, PixelType type) {
    if (a->kind == Kind::number) return constant(a, type);
    Expression from = as_wide(a);
    const int own = number_of(from->wide_type);
    if (from->wide_type == type) return from;
    if (type == PixelType::float32) return as_float(from);
    if (type == PixelType::float64)
        return line_of(type, fmt::format("wide_to_double({{0}}, {})", own), {from});
    return line_of(type,
                   fmt::format("wide_to_integer({{0}}, {}, {}UL, {}UL)", own,
                               static_cast<std::uint64_t>(-lowest_value(type)),
                               static_cast<std::uint64_t>(highest(type))),
                   {from});
}

Expression narrowed(const Expression& a, const std::string& step) {
    if (!is_wide(a)) return a;
    const PixelType type = narrowed(a->wide_type);
    if (!is_integer(type)) return as_float(a);
    return refusing_if(
        line_of(type, "{0}", {a}, 1), !fits_narrowed(a),
        fmt::format("{}: it computes {} as {}, which cannot hold a value of this volume; put 'cast "
                    "float32' first, or 'treat-as labels' to sample labels",
                    step, to_string(a->wide_type), to_string(type)));
}

Node narrowed(Graph& graph, const Node& node) {
    const VolumeInfo& info = node->info;
    if (is_native(info.type)) return node;
    return voxelwise(graph, narrowed(Expression(node), graph.work().step), node, narrowed(info.type),
                     info.content);
}

Expression unchanged_in(PixelType type, const Expression& a, std::string refusal, Error::Facts facts) {
    const Expression result = a.to(type);
    return refusing_if(result, result != a && !result.is_nan(), std::move(refusal), std::move(facts));
}

Node unchanged_in(Graph& graph, PixelType type, const Node& node, std::string refusal) {
    if (node->info.type == type) return node;
    return voxelwise(graph, unchanged_in(type, node, std::move(refusal)), node, type, node->info.content);
}

std::array<Expression, 2> halves_of(const Expression& a) {
    return {line_of(PixelType::uint32, "{0}", {a}, 1), line_of(PixelType::uint32, "{0} >> 32", {a}, 1)};
}

Expression of_halves(const Expression& low, const Expression& high, PixelType type) {
    return line_of(type, "{0} | (ulong){1} << 32", {low, high}, 2);
}

Expression order(const Expression& a, const Expression& b) {
    if (b->kind == Kind::number) return order_with_number(a, b);
    if (a->kind == Kind::number)
        return line_of(PixelType::int8, "{0} == UNORDERED ? UNORDERED : -{0}", {order_with_number(b, a)}, 1);
    const Expression x = as_wide(a);
    const Expression y = as_wide(b);
    return line_of(
        PixelType::int8,
        fmt::format("wide_order({{0}}, {}, {{1}}, {})", number_of(x->wide_type), number_of(y->wide_type)),
        {x, y});
}

PixelType common_type(const Expression& a, const Expression& b) {
    if (!is_wide(a)) return common_type(b, a);
    const PixelType type = a->wide_type;
    const bool holds =
        is_wide(b) ? b->wide_type == type : b->kind == Kind::integer && b->bounds.low >= lowest_value(type);
    return holds ? type : PixelType::float64;
}

Expression either(const Expression& condition, const Expression& then, const Expression& otherwise) {
    const PixelType type = common_type(then, otherwise);
    return line_of(type, "{0} ? {2} : {1}", {!condition, converted(then, type), converted(otherwise, type)},
                   1);
}

Expression sum(const Expression& a, const Expression& b,
               const std::function<Expression(const Expression&, const Expression&)>& operation) {
    std::optional<Expression> all_fit;
    const auto rounded = [](const Expression& x) { return is_wide(x) ? as_float(x) : x; };
    const auto whole = [&](const Expression& x) {
        if (!is_wide(x) || is_double(x)) return rounded(x);
        const Expression fits = x > -0x1p60 && x < 0x1p60;
        all_fit = all_fit ? *all_fit && fits : fits;
        return Expression(Term{Kind::integer, {-0x1p60, 0x1p60}, "(long)({0} << 3) >> 3", {x}});
    };
    Expression exact = operation(whole(a), whole(b));
    return all_fit ? Expression::where(*all_fit, exact, operation(rounded(a), rounded(b))) : exact;
}

Expression with_sign(const Expression& a, std::string code) {
    return line_of(PixelType::float64, std::move(code), {a}, 1);
}

Expression arithmetic(const std::function<Expression(const Take&)>& formula) {
    std::optional<Expression> all_fit;
    Expression usual = formula([&](const Expression& a) {
        if (!is_wide(a) || !is_integer(a->wide_type)) return a;
        all_fit = all_fit ? *all_fit && fits_narrowed(a) : fits_narrowed(a);
        return line_of(narrowed(a->wide_type), "{0}", {a}, 1);
    });
    if (!all_fit) return usual;
    return Expression::where(*all_fit, usual.to(PixelType::float32),
                             formula(std::identity()).to(PixelType::float32));
}

}  // namespace volfilter::frameworks::wide
