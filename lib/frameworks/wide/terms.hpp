#pragma once

#include <array>

#include "frameworks/term.hpp"
#include "frameworks/wide/bits.hpp"

/// Expressions of 64-bit values. They are compared, chosen and converted exactly, and narrowed for
/// arithmetic.
namespace volfilter::frameworks::wide {

inline bool is_wide(const Expression& a) {
    return a->kind == Expression::Term::Kind::wide;
}
inline bool is_double(const Expression& a) {
    return is_wide(a) && !is_integer(a->wide_type);
}

/// A number that keeps all of its bits where it is compared with a 64-bit integer.
Expression exact_number(const std::function<long double(std::int64_t channel)>& value,
                        std::vector<AnyValue> values = {});

/// `Expression::to`, from a wide type or to one. The run fails if a finite value is too large for `float32`.
Expression converted(const Expression& a, PixelType type);
/// In its native stand-in, if it is wide. The run fails if that is too small for a value.
Expression narrowed(const Expression& a, const std::string& step);
Node narrowed(Graph& graph, const Node& node);

/// The same values in another type. The run fails with `refusal` if one would change.
Expression unchanged_in(PixelType type, const Expression& a, std::string refusal, Error::Facts facts = {});
Node unchanged_in(Graph& graph, PixelType type, const Node& node, std::string refusal);

/// The low 32 bits and the high ones, as `uint32`; and back.
std::array<Expression, 2> halves_of(const Expression& a);
Expression of_halves(const Expression& low, const Expression& high, PixelType type);

/// The sign of a - b, or 2 if one is NaN. At least one of them is wide.
Expression order(const Expression& a, const Expression& b);
/// The type for values of both, one of which is wide. It is `float64` if no integer type holds them.
PixelType common_type(const Expression& a, const Expression& b);
/// `Expression::where` of two values, one of which is wide.
Expression either(const Expression& condition, const Expression& then, const Expression& otherwise);
/// A sum or a difference with a wide operand, as a float. Integers below 2^60 enter with all of their bits.
Expression sum(const Expression& a, const Expression& b,
               const std::function<Expression(const Expression&, const Expression&)>& operation);
/// A `float64` with the sign bit changed by `code`.
Expression with_sign(const Expression& a, std::string code);

/// What `formula` gives if it passes each volume through `take`. Where the 64-bit integers of a voxel fit 32
/// bits it gets those, on which more operations are exact.
using Take = std::function<Expression(const Expression&)>;
Expression arithmetic(const std::function<Expression(const Take& take)>& formula);

}  // namespace volfilter::frameworks::wide
