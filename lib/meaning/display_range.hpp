#pragma once

#include <optional>
#include <utility>

#include "volfilter/extend/graph.hpp"

/// A window gives values between two ends, which a picture then shows as its first and its last colour.
namespace volfilter::meaning {

void note_display_range(Graph& graph, const Node& node, double one_end, double other_end);
/// The lower end, and the upper.
std::optional<std::pair<double, double>> display_range(const Graph& graph, const Node& node);
/// For a result whose values lie among those of the input.
void pass_on_display_range(Graph& graph, const Node& input, const Node& result);

}  // namespace volfilter::meaning
