#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "volfilter/graph.hpp"

namespace volfilter::frameworks {

/// A value for each voxel, from the same voxel of some volumes. `voxelwise` makes a node of it.
///
/// - An *integer* has bounds, which follow from the types of the volumes. Sums, differences, products, minima
///   and maxima of integers are exact integers, for as long as the bounds stay within 2^36.
/// - Every other result is a *float*: the exact result, rounded once to float32. A 32-bit integer enters
///   with all of its bits.
/// - A *number* is taken as the nearest float32. It keeps all of its bits where it is compared with an
/// integer,
///   added to or taken from one that a float cannot hold, or given a type by `to`. Numbers are arguments of
///   the kernel, so their values never cause a build.
///
/// Comparisons and logic give the integers 0 and 1. Whatever is not 0 is true, NaN included.
class Expression {
public:
    using PerChannel = std::function<double(std::int64_t channel)>;
    struct Term;

    Expression(const Node& node);
    Expression(double number);
    /// A number that is known only once `reduction` has finished. `value` is also called before that, and may
    /// then give anything.
    static Expression measured(PerChannel value, const Reduction* reduction = nullptr);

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
    std::shared_ptr<const Term> term_;
};

/// A volume, a number, or one line of the kernel.
struct Expression::Term {
    /// What an integer may be.
    struct Bounds {
        double low = 0;
        double high = 0;

        /// The narrowest type of OpenCL C that holds them.
        std::string_view type() const;
    };
    enum class Kind { integer, real, number };

    Kind kind = Kind::real;
    Bounds bounds{};

    /// OpenCL C with {0}, {1} and {2} for the operands. It never holds a user's text.
    std::string code{};
    std::vector<Expression> operands{};
    double cost = 1;
    /// Whether a NaN in it may come from arithmetic, which leaves its sign and payload to the compiler.
    bool makes_nan = false;
    /// If not empty, what to say where the second operand is 1.
    std::string warning{};

    Node node{};
    PerChannel value{};
    std::vector<const Reduction*> relies_on{};

    std::string_view type() const { return kind == Kind::integer ? bounds.type() : "float"; }
};

}  // namespace volfilter::frameworks
