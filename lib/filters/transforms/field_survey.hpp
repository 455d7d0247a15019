#pragma once

#include <span>

#include "filters/transforms/mapping.hpp"
#include "volfilter/extend/graph.hpp"

namespace volfilter::transforms {

/// a + weight * b, in each of the twelve numbers.
Affine weighted_sum(Affine a, double weight, const Affine& b);
/// What one row of a matrix gives at an index.
double value_at(const std::array<double, 4>& row, const Index& index);

/// Throws if a value is not finite.
void widen_bounds(std::span<const float> values, double& least, double& most);
/// Of a matrix's first three columns, times any vector within `bounds`.
Bounds bounds_after(const Affine& matrix, const Bounds& bounds);

struct FieldSurvey {
    /// They include 0.
    Bounds bounds;
    /// From an index to a vector: a linear function that the field roughly follows.
    Affine trend{};
    /// How far from that a few voxels lie, which are spread over the field.
    double scatter = 0;
};

/// Reads a field now, less `trend`. That takes no device if the field is in a file.
FieldSurvey survey(Graph& graph, const Node& field, const Affine& trend = {});

}  // namespace volfilter::transforms
