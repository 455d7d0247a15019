#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "volfilter/extend/graph.hpp"

#pragma GCC visibility push(default)
namespace volfilter::frameworks {

/// A value for each voxel, from the same voxel of some volumes. `voxelwise` makes a node of it.
///
/// - An *integer* has bounds, which follow from the types of the volumes. Sums, differences, products, minima
///   and maxima of integers are exact integers, for as long as the bounds stay within 2^36.
/// - Every other result is a *float*: the exact result, rounded once to float32. A 32-bit integer enters
///   with all of its bits.
/// - A *number* is taken as the nearest float32. It keeps all of its bits where it is compared with an
///   integer, added to or taken from one that a float cannot hold, or given a type by `to`. Numbers are
///   arguments of the kernel, so their values never cause a build.
///
/// Comparisons and logic give the integers 0 and 1. Whatever is not 0 is true, NaN included.
class Expression {
public:
    using PerChannel = std::function<double(std::int64_t channel)>;
    struct Term;

    Expression(const Node& node);
    Expression(double constant);
    /// A number for each channel, or one for all, that the run will find.
    Expression(const Value<Numbers>& numbers);
    /// The number that `pick(*value, channel)` gives.
    template <class T, class Pick>
    static Expression of(const Value<T>& value, Pick pick) {
        return number([=](std::int64_t channel) -> double { return pick(*value, channel); }, {value});
    }

    /// Rounded to nearest, ties to even, and saturated. NaN gives 0 in an integer type.
    Expression to(PixelType type) const;
    /// The same value. The run warns if `condition` holds for any voxel.
    Expression warning_if(const Expression& condition, std::string message) const;
    Expression is_nan() const;

    /// NaN if either is, as numpy.minimum and numpy.maximum.
    static Expression min(const Expression& a, const Expression& b);
    static Expression max(const Expression& a, const Expression& b);
    static Expression where(const Expression& condition, const Expression& then, const Expression& otherwise);
    static Expression abs(const Expression& a);
    /// These are as accurate as the device's own functions, on floats.
    static Expression pow(const Expression& base, const Expression& exponent);
    static Expression atan2(const Expression& y, const Expression& x);
    /// A function of one float: "sqrt", "exp", "floor" or another of `function_names`.
    static Expression function(std::string_view name, const Expression& argument);
    static std::vector<std::string> function_names();

    friend Expression operator+(const Expression& a, const Expression& b);
    friend Expression operator-(const Expression& a, const Expression& b);
    friend Expression operator*(const Expression& a, const Expression& b);
    friend Expression operator/(const Expression& a, const Expression& b);
    friend Expression operator-(const Expression& a);
    friend Expression operator<(const Expression& a, const Expression& b);
    friend Expression operator<=(const Expression& a, const Expression& b);
    friend Expression operator>(const Expression& a, const Expression& b) { return b < a; }
    friend Expression operator>=(const Expression& a, const Expression& b) { return b <= a; }
    friend Expression operator==(const Expression& a, const Expression& b) { return a <= b && b <= a; }
    friend Expression operator!=(const Expression& a, const Expression& b) { return !(a == b); }
    friend Expression operator&&(const Expression& a, const Expression& b);
    friend Expression operator||(const Expression& a, const Expression& b);
    friend Expression operator!(const Expression& a);

    explicit Expression(Term term);
    const Term* operator->() const { return term_.get(); }

private:
    static Expression number(PerChannel value, std::vector<AnyValue> values);

    std::shared_ptr<const Term> term_;
};

}  // namespace volfilter::frameworks
#pragma GCC visibility pop
