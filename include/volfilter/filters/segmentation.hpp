#pragma once

#include <variant>

#include "volfilter/step.hpp"

#pragma GCC visibility push(default)
namespace volfilter {

/// A mask of the voxels above a level: `Threshold{100.0}`, `Threshold{Threshold::Method::otsu}`.
struct Threshold {
    enum class Method { otsu };
    /// Both ends are included.
    struct Range {
        double low;
        double high;
    };
    using Level = std::variant<double, Range, Method>;

    Level level = Method::otsu;
    bool below = false;

    static void declare(Declaration<Threshold>& step);
    Node lower(Graph& graph, const Node& input) const;
};

VOLFILTER_VALUE_TEXT(Threshold::Level, "number|low..high|otsu");

}  // namespace volfilter
#pragma GCC visibility pop
