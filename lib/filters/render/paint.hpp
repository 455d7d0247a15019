#pragma once

#include "volfilter/extend/graph.hpp"

namespace volfilter::render {

/// Labels as the words that paint.cl describes. With `colour`, all of them have that one.
Node painted(Graph& graph, const Node& labels, const std::optional<Meaning::Colour>& colour = {});

}  // namespace volfilter::render
