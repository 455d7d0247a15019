#pragma once

#include "volfilter/extend/graph.hpp"

namespace volfilter::meaning {

/// Notes that `result` has the values of `input`, so that it is labels if that is.
void pass_on_doubt(Graph& graph, const Node& input, const Node& result);

/// Whether the values are those of an input that looks like labels, though nothing marks it as such.
bool looks_like_labels(Graph& graph, const Node& node);

/// Whether they are those of an input with no unit that looks like a CT, in that 0 is far from empty. It is a
/// reason to warn, and never one to take the values for HU.
bool has_ground_below_zero(Graph& graph, const Node& node);

/// For a step that is about to interpolate because nobody said otherwise. Throws if the values are those of
/// an input that looks like labels, though nothing marks it as such.
void require_no_unmarked_labels(Graph& graph, const Node& node);

/// For a step that can take nothing else. False too if the values are not an input's, or may not be examined.
bool looks_like_labels_or_mask(Graph& graph, const Node& node);

/// For a step that is about to take the values for labels, or a mask, because a file says so. Throws if they
/// are plainly none.
void require_true_mark(Graph& graph, const Node& node);

}  // namespace volfilter::meaning
