#pragma once

#include "volfilter/extend/graph.hpp"

namespace volfilter::frameworks {

/// A float volume that is wider by `margin` on each side, where it holds what lies beyond the border. That
/// does not wrap. It is for stages alone, as its geometry stays the input's.
Node with_margin(Graph& graph, const Node& input, const Extent& margin, Border border, double fill);

/// The middle of such a volume, of the extent and type that `output` has.
Node without_margin(Graph& graph, const Node& wide, const VolumeInfo& output);

}  // namespace volfilter::frameworks
