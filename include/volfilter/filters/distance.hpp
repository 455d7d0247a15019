#pragma once

#include <optional>

#include "volfilter/step.hpp"

#pragma GCC visibility push(default)
namespace volfilter {

/// Each non-zero voxel's Euclidean distance to the nearest zero.
///
/// Meijster, Roerdink and Hesselink, "A general algorithm for computing distance transforms in linear time",
/// 2000.
struct Distance {
    /// Also gives each zero minus its distance to the nearest non-zero voxel.
    bool is_signed = false;
    /// Empty means millimetres, or voxels where there is no spacing.
    std::optional<Unit> unit{};
    /// Gives the offset to that voxel in place of its length: vectors in LPS or, if the unit is stated to be
    /// voxels, a channel for each of x, y and z.
    bool nearest = false;

    static void declare(Declaration<Distance>& step);
    Node lower(Graph& graph, const Node& input) const;
};

/// Grows labels into the background by a length. The nearest wins, and then the lowest.
///
/// The method is that of `Distance`, so it costs about the same at any length.
struct ExpandLabels {
    Length length;

    static void declare(Declaration<ExpandLabels>& step);
    Node lower(Graph& graph, const Node& input) const;
};

}  // namespace volfilter
#pragma GCC visibility pop
