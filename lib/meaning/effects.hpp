#pragma once

#include "volfilter/extend/graph.hpp"

/// What voxels mean, and what steps do to that.
namespace volfilter::meaning {

/// The one place where meaning passes through a step. `result` is a new volume, which the step has made of
/// `input`. A part that the step has set itself stands. One that it has taken over from its input stands only
/// if the effect says so, so that no filter can leave it stale.
Node apply_effect(Graph& graph, const Effect& effect, const Node& input, const Node& result);

}  // namespace volfilter::meaning
