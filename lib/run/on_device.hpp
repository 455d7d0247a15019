#pragma once

#include "volfilter/graph.hpp"

namespace volfilter {

/// Checks the caller's buffers and textures among the ends of a graph, and waits for earlier commands on
/// them. Returns the options with the device and the path that suit them, where none was chosen.
RunOptions join_device_ends(const Graph& graph, RunOptions options);

}  // namespace volfilter
