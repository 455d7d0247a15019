#pragma once

#include <optional>
#include <variant>

#include "volfilter/operand.hpp"

#pragma GCC visibility push(default)
namespace volfilter {

/// A mask of the voxels above a level: `Threshold{100.0}`, `Threshold{Threshold::Method::otsu}`.
struct Threshold {
    /// As in `skimage.filters`. `local_mean` gives each voxel a level of its own.
    enum class Method { otsu, li, yen, triangle, local_mean };
    /// Both ends are included.
    struct Range {
        long double low;
        long double high;
    };
    /// A level that a double cannot hold, for 64-bit integers.
    struct Exact {
        long double value;
    };
    using Level = std::variant<double, Range, Method, Exact>;

    Level level = Method::otsu;
    bool below = false;
    /// For `local_mean`, whose level is the mean of the box of this radius, less the offset.
    std::optional<Length> radius{};
    double offset = 0;
    Border border = Border::nearest;
    double fill = 0;

    static void declare(Declaration<Threshold>& step);
    Node lower(Graph& graph, const Node& input) const;
};

VOLFILTER_VALUE_TEXT(Threshold::Level, "number|low..high|otsu|li|yen|triangle|local-mean");

/// A mask of the voxels that no other within the radius exceeds.
struct LocalMaxima {
    Length radius = vox(1);
    /// Only values above this count. By default it is the least finite value of the channel.
    std::optional<double> above{};
    Shape shape = Shape::box;

    static void declare(Declaration<LocalMaxima>& step);
    Node lower(Graph& graph, const Node& input) const;
};

/// Grows labelled markers over the input, lowest values first. It holds its volume in host memory.
struct Watershed {
    Operand markers{};
    std::optional<Operand> mask{};
    /// Highest values first.
    bool invert = false;
    int connectivity = 6;

    static void declare(Declaration<Watershed>& step);
    Node lower(Graph& graph, const Node& input) const;
};

}  // namespace volfilter
#pragma GCC visibility pop
