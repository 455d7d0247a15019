#pragma once

#include "volfilter/filters/geometry.hpp"

namespace volfilter::transforms {

/// Whether it is the name of a volume, in a format that keeps any grid and three channels of floats.
bool names_field(const std::string& path);

/// Throws unless a file of that name can hold a linear transform, or a deformable one, and its folder exists.
void require_holds(const TransformFile& file, bool is_linear);

/// Adds the file to the run's outputs. The transform comes from `between` in found.hpp, or is its inverse.
/// The file does in ITK what the transform does here, and a field lies on the grid that the transform leads
/// from.
void save(Graph& graph, const TransformFile& file, const Transform::Matrix& transform);

/// A step that does so, and passes its volume on.
struct Saving {
    TransformFile file{};
    Transform::Matrix transform{};

    static void declare(Declaration<Saving>& step);
    Node lower(Graph& graph, const Node& input) const;
};

}  // namespace volfilter::transforms
