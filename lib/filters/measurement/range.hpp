#pragma once

#include <functional>
#include <vector>

#include "volfilter/graph.hpp"

namespace volfilter {

/// Adds a pass that finds the greatest finite value of each channel of a float32 volume, or 0 if there is
/// none.
void add_greatest(Graph& graph, const Node& input,
                  std::function<void(const std::vector<double>&, Messages&)> handler);

}  // namespace volfilter
