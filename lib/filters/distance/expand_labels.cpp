#include <fmt/core.h>

#include <cmath>

#include "core/metric.hpp"
#include "filters/distance/nearest.hpp"
#include "volfilter/extend/common.hpp"
#include "volfilter/filters/distance.hpp"

namespace volfilter {

void ExpandLabels::declare(Declaration<ExpandLabels>& step) {
    step.name = "expand-labels";
    step.family = "Growing";
    step.summary = "Grow labels into the background, each voxel to the nearest";
    step.definition =
        "As skimage.segmentation.expand_labels: each zero takes the nearest label that is no further than "
        "the "
        "length, from centre to centre. Of labels that are equally near, the lowest wins. Distances are in "
        "millimetres, or in voxels if the length is. A length for each axis gives an ellipsoid, and nearness "
        "is then measured in those lengths. Keeps the type, and costs about the same at any length. NaN "
        "is background too, and stays where no label comes. A sheared grid is refused, unless the length is "
        "in voxels.";
    step.effect = {Effect::Values::picked, Effect::Anatomy::stays};
    step.wide = WideInput::picked;
    step.example = "threshold 150 label expand-labels 6mm";
    step.argument("length", &ExpandLabels::length, "How far they grow; 0 on an axis leaves that axis alone");
}

Node ExpandLabels::lower(Graph& graph, const Node& input) const {
    const VolumeInfo& info = input->info;
    if (info.content == Content::vectors || info.content == Content::colour) {
        throw ArgumentError(fmt::format("the volume holds {}; put 'treat-as labels' first if it is labels",
                                        to_string(info.content)));
    }
    Vec3<double> radius = length.in_voxels(info.geometry);
    if (!std::isfinite(radius.x + radius.y + radius.z))
        throw ArgumentError("the length is not finite; give any that is longer than the volume");
    if (length.unit() != Unit::vox) {
        Extent crossed = info.extent;
        for (int axis = 0; axis < 3; ++axis) crossed[axis] = radius[axis] > 0 ? crossed[axis] : 1;
        require_right_angles({info.geometry, crossed}, "a length in the world, unlike one in voxels,");
    }
    Node labels = graph.described_as(
        input, frameworks::with_values(info, info.type,
                                       info.content == Content::mask ? Content::mask : Content::labels));
    if (nearest::reach_within(radius, info.extent) != Extent{}) return nearest::labels(graph, labels, radius);
    if (radius != Vec3<double>{} && voxel_count(info.extent) > 1) {
        graph.messages().warn(
            fmt::format("expand-labels: {} reaches no neighbour, so nothing grows", to_string(length)));
    }
    return labels;
}

}  // namespace volfilter
