#pragma once

#include "run/monitor.hpp"
#include "volfilter/graph.hpp"

namespace volfilter {

/// Plans all actions of a graph, runs them, and only then commits their sinks. After a failure, every sink
/// has been discarded.
void run_graph(const Graph& graph, const RunOptions& options, Monitor& monitor);

}  // namespace volfilter
