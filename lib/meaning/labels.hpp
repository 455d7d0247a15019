#pragma once

#include "volfilter/extend/graph.hpp"

namespace volfilter::meaning {

/// The volume to read in place of `node`, for a step that blends values. Labels pass only if they have one
/// value besides zero, and are then a mask. The run finds that out, and fails otherwise. `remedy` is what the
/// message offers besides `treat-as`.
Node fit_to_average(Graph& graph, const Node& node, const std::string& remedy = {});

}  // namespace volfilter::meaning
