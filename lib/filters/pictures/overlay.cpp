#include <fmt/core.h>

#include "filters/geometry/grids.hpp"
#include "filters/pictures/painting.hpp"
#include "filters/pictures/plane_sampling.hpp"
#include "volfilter/extend/voxelwise.hpp"

namespace volfilter::pictures {
namespace {

/// From an index of the picture to one of the labels. Empty where they share their grid.
std::optional<Affine> way_to_labels(const VolumeInfo& picture, const VolumeInfo& labels,
                                    const Geometry& place_of_labels) {
    if (picture.geometry.spacing_known && place_of_labels.spacing_known) {
        if (picture.extent == labels.extent && same_grid(picture.geometry, place_of_labels, picture.extent))
            return std::nullopt;
        return product(grids::world_to_index(place_of_labels), picture.geometry.affine);
    }
    if (const std::optional<Affine> within = place_within(picture, labels.extent)) return within;
    if (picture.extent == labels.extent) return std::nullopt;
    throw ArgumentError(
        fmt::format(
            "the labels have {} voxels and the picture {}, and without a spacing for both nothing says "
            "how they meet; give one with --spacing",
            to_string(labels.extent), to_string(picture.extent)),
        {.remedy = "spacing"});
}

/// Segments that overlap come as a mask in each channel. Each becomes a label, and the last lies on top.
Node labels_of_channels(Graph& graph, const Node& masks) {
    using frameworks::Expression;
    const VolumeInfo& info = masks->info;
    Node labels = graph.channel(masks, 0);
    Meaning meaning;
    for (std::int64_t i = 0; i < info.channels; ++i) {
        const Node own = graph.channel(masks, i);
        const Expression label =
            info.content == Content::labels ? Expression(own) : static_cast<double>(i + 1);
        labels = frameworks::voxelwise(
            graph, Expression::where(own, label, i == 0 ? Expression(0.0) : labels), own,
            info.content == Content::labels ? info.type : PixelType::int32, Content::labels);
        if (i < std::ssize(info.meaning.channel_colours) && info.meaning.channel_colours[i])
            meaning.label_colours[i + 1] = *info.meaning.channel_colours[i];
    }
    VolumeInfo described = labels->info;
    described.meaning.label_colours =
        info.content == Content::labels ? info.meaning.label_colours : meaning.label_colours;
    return graph.described_as(labels, std::move(described));
}

}  // namespace

Node labels_on(Graph& graph, const Node& labels, const VolumeInfo& picture) {
    Node placed = labels;
    const Geometry own = &picture == &labels->info ? picture.geometry : grids::own_geometry(graph, labels);
    if (const std::optional<Affine> to_labels = way_to_labels(picture, labels->info, own)) {
        VolumeInfo info = labels->info;
        info.extent = picture.extent;
        info.geometry = picture.geometry;
        placed = picture.extent.z == 1
                     ? sample_plane(graph, labels, {picture.extent, *to_labels}, {Interpolation::label}, info)
                     : frameworks::resample(graph, labels, {*to_labels, Interpolation::label}, info);
    }
    return placed->info.channels == 1 ? placed : labels_of_channels(graph, placed);
}

}  // namespace volfilter::pictures

namespace volfilter {

void Overlay::declare(Declaration<Overlay>& step) {
    step.name = "overlay";
    step.family = "Pictures";
    step.summary = "Draw labels over a picture";
    step.definition =
        "Gives colour of uint8. The labels are sampled onto the input's grid, by label interpolation, and "
        "each "
        "but 0 is blended in, in its own colour if its file gives one. An input that is not colour yet is "
        "shown "
        "in gray, or with its channels merged, as by colormap. An outline is the pixels of a label that have "
        "another beside them in their slice.";
    step.effect = {Effect::Values::computed, Effect::Anatomy::stays};
    step.wide = WideInput::exact;
    step.example = "overlay brain.nii.gz --outline";
    step.argument("labels", &Overlay::labels, "Labels or a mask, on any grid").type = "volume";
    step.option("opacity", &Overlay::opacity, "By default 0.5, and 1 for outlines").within(0, 1);
    step.option("outline", &Overlay::outline, "Draws only the edge of each label");
}

Node Overlay::lower(Graph& graph, const Node& input) const {
    const Node placed = pictures::labels_on(graph, labels.exact_volume(graph), input->info);
    return pictures::paint(graph, input->info, pictures::shading_of(graph, input, {}),
                           {placed, opacity.value_or(outline ? 1 : 0.5), outline});
}

}  // namespace volfilter
