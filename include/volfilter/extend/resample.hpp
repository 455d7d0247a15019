#pragma once

#include <array>
#include <optional>
#include <vector>

#include "volfilter/border.hpp"
#include "volfilter/extend/graph.hpp"
#include "volfilter/interpolation.hpp"

#pragma GCC visibility push(default)
namespace volfilter::frameworks {

/// A vector for each output voxel, by which its point moves on.
struct Displacement {
    /// float32, on the output's grid.
    std::array<Node, 3> components;
    /// No value of a component lies beyond these.
    Vec3<double> least;
    Vec3<double> most;
    /// From a vector to the input's voxels. The last column is not used.
    Affine to_voxels;
};

struct Resampling {
    /// From the index of an output voxel to the point that it samples, as an index of the input.
    Affine to_input;
    Interpolation interpolation = Interpolation::linear;
    double fill = 0;
    std::optional<Displacement> displacement{};
    Border border = Border::constant;
    /// If not empty, a matrix for each time point, in place of `to_input`.
    std::vector<Affine> by_time{};
};

/// Interpolates in float, and rounds once to the output's type. Points from half a voxel before the first
/// centre up to, but not including, half a voxel past the last are inside; the others get the fill.
/// With any other border than `constant`, the input goes on for ever, and all points are inside.
/// The types of input and output must be the same, unless the input is float32 and values are blended.
Node resample(Graph& graph, const Node& input, const Resampling& how, VolumeInfo output);

/// Whether any point lies between voxels. If none does, every interpolation gives the same.
bool samples_between_voxels(const Resampling& how, const Extent& input, const VolumeInfo& output);

}  // namespace volfilter::frameworks
#pragma GCC visibility pop
