#pragma once

#include <array>
#include <functional>
#include <set>
#include <string>
#include <vector>

#include "frameworks/term.hpp"

namespace volfilter::frameworks {

/// An expression as the function `apply` of voxelwise.cl. Several are made for each one that runs, and all of
/// them again for each frame of a prepared pipeline, so its text is written only when it is asked for.
class Formula {
public:
    /// Gives the expression of a node that is to be computed rather than read, and else null.
    using Fused = std::function<const Expression*(const Node&)>;

    Formula(Expression root, const Node& like, const Fused& fused);

    bool fits_one_launch() const;
    std::string source() const;
    std::size_t number_count() const { return numbers_.size(); }
    bool varies_in_time() const;
    /// Integers as they are, and the others as their bits.
    void append_numbers(std::int64_t time, std::int64_t channel, std::vector<std::int64_t>& table) const;

    Expression root;
    std::vector<Node> inputs;
    /// The nodes that it computes on the way, and their steps in order.
    std::set<Node> fused;
    std::vector<std::string> steps;
    /// One for each bit of the flags.
    std::vector<const Expression::Term*> warnings;
    std::vector<AnyValue> values;
    double cost = 4;

private:
    class Builder;

    /// A line by its place, or an input by the complement of its place.
    using Variable = int;
    struct Line {
        const Expression::Term* term;
        std::array<Variable, 3> operands;
    };
    struct Number {
        const Expression::Term* term;
        std::int64_t channels;  ///< of the node that it belongs to
    };

    /// Those of the fused nodes, which keep their terms alive.
    std::vector<Expression> parts_;
    std::vector<Line> lines_;
    std::vector<Number> numbers_;
    Variable result_ = 0;
};

}  // namespace volfilter::frameworks
