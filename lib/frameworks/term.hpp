#pragma once

#include "volfilter/extend/expression.hpp"

namespace volfilter::frameworks {

/// A volume, a number, or one line of the kernel.
struct Expression::Term {
    /// What an integer may be.
    struct Bounds {
        double low = 0;
        double high = 0;

        /// The narrowest type of OpenCL C that holds them.
        std::string_view type() const;
    };
    enum class Kind { integer, real, number, wide };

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
    /// What that reads.
    std::vector<AnyValue> values{};

    /// Of a wide term, whose variable holds the bits.
    PixelType wide_type = PixelType::float64;
    /// What `value` rounds, if that matters.
    std::function<long double(std::int64_t channel)> exact{};
    /// If set, the warning is an error.
    std::optional<Error::Facts> refusal{};

    std::string_view type() const {
        return kind == Kind::integer ? bounds.type() : kind == Kind::wide ? "ulong" : "float";
    }
};

/// The same value. The run fails if `condition` holds for any voxel.
Expression refusing_if(const Expression& value, const Expression& condition, std::string message,
                       Error::Facts facts = {});

}  // namespace volfilter::frameworks
