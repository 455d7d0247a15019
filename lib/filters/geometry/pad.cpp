#include <fmt/core.h>

#include <cmath>

#include "core/partial_scale.hpp"
#include "filters/geometry/grids.hpp"
#include "filters/geometry/sampling.hpp"
#include "frameworks/rearrange.hpp"
#include "volfilter/extend/common.hpp"
#include "volfilter/filters/geometry.hpp"

namespace volfilter {

void Pad::declare(Declaration<Pad>& step) {
    step.name = "pad";
    step.family = "Geometry";
    step.summary = "Adds voxels at both ends of each axis";
    step.definition =
        "Adds the length, rounded to the nearest whole voxel, at both ends of each axis. The voxels stay "
        "where they are in the world. Exact; keeps the type.";
    step.effect = {Effect::Values::picked, Effect::Anatomy::stays};
    step.wide = WideInput::exact;
    step.example = "pad 10mm";
    step.argument("length", &Pad::length, "What to add at each end; 0 on an axis leaves that axis alone");
    step.option("border", &Pad::border, "What lies beyond the edge, as in scipy.ndimage");
    step.option("fill", &Pad::fill, grids::fill_help);
}

Node Pad::lower(Graph& graph, const Node& input) const {
    VolumeInfo result = input->info;
    const double beyond = grids::fill_for(fill, border, result);
    frameworks::require_fill(border, beyond, result.type, true);
    const Vec3<double> voxels = length.in_voxels(result.geometry);
    Index first;
    for (int axis = 0; axis < 3; ++axis) {
        if (!(voxels[axis] <= VolumeInfo::max_side)) {
            throw ArgumentError(fmt::format("{} is past the limit of {} voxels a side", to_string(length),
                                            VolumeInfo::max_side));
        }
        first[axis] = -std::llround(voxels[axis]);
        result.extent[axis] -= 2 * first[axis];
    }
    if (first == Index{} && voxels != Vec3<double>{})
        throw ArgumentError(
            fmt::format("{} adds no voxel; give at least 1vox on one axis", to_string(length)));
    grids::warn_of_thickening(graph, "pad", input->info.extent, result.extent);
    place_on(input->info, first, result);
    return frameworks::rearrange(graph, input, {.first = first, .border = border, .fill = beyond},
                                 std::move(result));
}

}  // namespace volfilter
