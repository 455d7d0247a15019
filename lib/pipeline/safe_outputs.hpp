#pragma once

#include "volfilter/graph.hpp"

namespace volfilter {

/// Throws ArgumentError if a sink of the graph would overwrite one of its sources, or another sink's file.
void require_safe_outputs(const Graph& graph, const RunOptions& options);

}  // namespace volfilter
