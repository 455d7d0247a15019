#pragma once

#include "filters/morphology/extreme.hpp"
#include "volfilter/extend/expression.hpp"

/// Morphology in which no voxel passes from one label to another. Zero is the background, and the fill of a
/// constant border is a label like any other.
namespace volfilter {

/// Background wherever the condition fails.
Node labels_where(Graph& graph, const frameworks::Expression& condition, const Node& labels);

/// Background takes the label in its window that is nearest in the world, and of several the lowest.
Node dilate_labels(Graph& graph, const Node& labels, const Extreme& window);
Node erode_labels(Graph& graph, const Node& labels, const Extreme& window);
Node open_labels(Graph& graph, const Node& labels, const Extreme& window);
/// Background takes the lowest label whose own closing covers it.
Node close_labels(Graph& graph, const Node& labels, const Extreme& window);

}  // namespace volfilter
