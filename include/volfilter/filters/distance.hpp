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

    static void declare(Declaration<Distance>& step);
    Node lower(Graph& graph, const Node& input) const;
};

}  // namespace volfilter
#pragma GCC visibility pop
