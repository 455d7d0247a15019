#pragma once

#include <array>
#include <vector>

#include "volfilter/border.hpp"
#include "volfilter/graph.hpp"

namespace volfilter::skeletons {

/// For each axis, an odd number of weights: the first for the lowest position, the middle one for the voxel.
using SeparableTaps = std::array<std::vector<double>, 3>;

/// Correlates along x, y and z in turn, in float, and rounds once at the end.
Node separable(Graph& graph, const Node& input, const SeparableTaps& taps, Border border, double fill,
               const VolumeInfo& output);

}  // namespace volfilter::skeletons
