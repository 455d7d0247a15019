#pragma once

#include "volfilter/extend/graph.hpp"

namespace volfilter {

/// Of each channel of a displacement field, and of 0.
struct FieldBounds {
    Vec3<double> least;
    Vec3<double> most;
};

/// They are found on the host, so that a field in a file needs no device. A value that is not finite is an
/// error.
Value<FieldBounds> bounds_of_field(Graph& graph, const Node& field);

/// Vectors that a field has moved, turned and stretched as it has the contents around each. `components` are
/// the field's, and `to_field` leads from LPS to their index. `on_result` samples such a volume on the grid
/// of the vectors.
Node turned_by_field(Graph& graph, const Node& vectors, const std::vector<Node>& components,
                     const Affine& to_field, const std::function<Node(const Node&)>& on_result);

}  // namespace volfilter
