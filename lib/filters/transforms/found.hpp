#pragma once

#include <optional>
#include <string>

#include "volfilter/filters/geometry.hpp"

/// For the steps that find transforms. chain.hpp applies those, and output.hpp saves them.
namespace volfilter::transforms {

/// The transform between two volumes, which remembers their grids. `linear` takes a point of `fixed` to one
/// of `moving`, in RAS millimetres. `inverted()` gives the way back.
///
/// A deformable one comes with `field`, on any grid over `fixed`, and perhaps with `inverse`, on any grid
/// over `moving`. Each has three float32 channels in LPS, takes p to p + field(p), and includes the linear
/// part. Their voxels are taken over, and changed. Beyond their grids, the linear part alone goes on.
Transform::Matrix between(const VolumeInfo& fixed, const VolumeInfo& moving, const Affine& linear,
                          Volume field = {}, Volume inverse = {});

/// Lets @name stand for the transform in later steps.
void set_name(Graph& graph, const std::string& name, const Transform::Matrix& transform);
/// What a name stands for by now, which may be a field. Any other transform is given back as it is.
Transform::Matrix resolved(Graph& graph, const Transform::Matrix& transform);

/// A step for the bindings, which names a transform of theirs and passes its volume on.
struct Naming {
    std::string name{};
    Transform::Matrix transform{};

    static void declare(Declaration<Naming>& step);
    Node lower(Graph& graph, const Node& input) const;
};

}  // namespace volfilter::transforms
