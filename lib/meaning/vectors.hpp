#pragma once

#include "volfilter/extend/graph.hpp"

namespace volfilter::meaning {

/// Applies a matrix of the RAS world to the vector in each voxel. Where components only change places and
/// signs, floats do so exactly. Unless the matrix changes nothing, the result is float32, or for
/// such an exact change of float64, that.
Node turn_vectors(Graph& graph, const Node& vectors, const Affine& matrix);

}  // namespace volfilter::meaning
