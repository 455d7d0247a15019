#pragma once

#include "filters/bias/spline.hpp"
#include "volfilter/extend/graph.hpp"

namespace volfilter::bias {

/// The field on the grid of `like`, with one time point. `controls` are those of its logarithm to the base 2.
Node field_of(Graph& graph, const Node& controls, const SplineGrid& spline, const VolumeInfo& like);

/// The input divided by that field, in one launch.
Node divided_by_field(Graph& graph, const Node& controls, const SplineGrid& spline, const Node& input);

}  // namespace volfilter::bias
