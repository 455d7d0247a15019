#pragma once

#include <optional>

#include "volfilter/filters/segmentation.hpp"
#include "volfilter/operand.hpp"
#include "volfilter/point.hpp"

#pragma GCC visibility push(default)
namespace volfilter {

/// A mask of the voxels within a range that are connected to a seed: `Grow{Point::mm(12, -30, 4), {{100,
/// 200}}}`. Where the volume fits the budget, only the tiles that the region comes up to are read.
struct Grow {
    using Range = Threshold::Range;

    Point seed{};
    /// It has to be given. Both ends are included.
    std::optional<Range> range{};
    /// 6, 18 or 26.
    int connectivity = 6;
    /// Gives only the box around the region, in its place in the world.
    bool crop = false;

    static void declare(Declaration<Grow>& step);
    Node lower(Graph& graph, const Node& input) const;
};

VOLFILTER_VALUE_TEXT(Grow::Range, "low high");

/// A mask of the voxels above `low` that are connected to one above `high` (Canny, 1986).
struct Hysteresis {
    double low = 0;
    double high = 0;
    int connectivity = 6;

    static void declare(Declaration<Hysteresis>& step);
    Node lower(Graph& graph, const Node& input) const;
};

/// Grey-scale reconstruction (Vincent, 1993): the marker's values spread from neighbour to neighbour, but
/// never above the input. Of a mask, it keeps the objects that the marker touches.
struct Reconstruct {
    Operand marker{};
    /// Low values spread instead, and never below the input.
    bool erode = false;
    /// 6, 18 or 26.
    int connectivity = 6;

    static void declare(Declaration<Reconstruct>& step);
    Node lower(Graph& graph, const Node& input) const;
};

/// A mask of the peaks from which every path to a higher one first descends by `height` or more.
struct HMaxima {
    double height = 1;
    int connectivity = 6;

    static void declare(Declaration<HMaxima>& step);
    Node lower(Graph& graph, const Node& input) const;
};

}  // namespace volfilter
#pragma GCC visibility pop
