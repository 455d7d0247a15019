#pragma once

#include "volfilter/step.hpp"

#pragma GCC visibility push(default)
namespace volfilter {

/// The exact median of each voxel's neighbourhood, as `scipy.ndimage.median_filter`.
struct Median {
    Length radius = vox(1);
    Border border = Border::nearest;
    double fill = 0;
    Shape shape = Shape::box;

    static void declare(Declaration<Median>& step);
    Node lower(Graph& graph, const Node& input) const;
};

/// An exact percentile of each voxel's neighbourhood, as `scipy.ndimage.percentile_filter`.
struct Percentile {
    Length radius = vox(1);
    /// From 0 to 100. It must be given.
    std::optional<double> rank{};
    Border border = Border::nearest;
    double fill = 0;
    Shape shape = Shape::box;

    static void declare(Declaration<Percentile>& step);
    Node lower(Graph& graph, const Node& input) const;
};

}  // namespace volfilter
#pragma GCC visibility pop
