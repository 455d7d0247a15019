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

}  // namespace volfilter
