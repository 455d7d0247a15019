#pragma once

#include "filters/morphology/extreme.hpp"

namespace volfilter {

/// The extreme of a 64-bit volume, from its values themselves. Null if the window is so large that codes are
/// quicker.
Node extreme_without_codes(Graph& graph, const Node& input, const Extreme& how, bool is_least);

}  // namespace volfilter
