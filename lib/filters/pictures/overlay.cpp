#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "filters/geometry/grids.hpp"
#include "filters/pictures/painting.hpp"
#include "filters/pictures/plane_sampling.hpp"
#include "filters/render/labels_along_rays.hpp"
#include "frameworks/wide/terms.hpp"
#include "meaning/depth.hpp"
#include "volfilter/extend/voxelwise.hpp"
#include "volfilter/filters/projection.hpp"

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

VolumeInfo on_grid(VolumeInfo info, const VolumeInfo& grid) {
    info.extent = grid.extent;
    info.geometry = grid.geometry;
    return info;
}

/// The labels at the middle of each voxel of a grid.
Node labels_at(Graph& graph, const Node& labels, const std::optional<Affine>& to_labels,
               const VolumeInfo& grid) {
    if (!to_labels) return labels;
    const VolumeInfo info = on_grid(labels->info, grid);
    return grid.extent.z == 1
               ? sample_plane(graph, labels, {grid.extent, *to_labels}, {Interpolation::label}, info)
               : frameworks::resample(graph, labels, {*to_labels, Interpolation::label}, info);
}

/// The voxels of the labels through which a pixel reaches along an axis, or 1 if it shows only its plane.
double layers_along(int axis, const VolumeInfo& picture, const Affine& to_labels) {
    // A projection that comes from a file has no mark, but it is thicker than the slices of a scan are.
    const double least = picture.metadata.contains(meaning::folded_key) ? 1.01 : 8;
    const double layers = std::hypot(to_labels[0][axis], to_labels[1][axis], to_labels[2][axis]);
    return picture.extent[axis] == 1 && layers > least ? layers : 1;
}

Node greatest_along(Graph& graph, Node labels, const Extent& picture) {
    for (int axis = 0; axis < 3; ++axis) {
        if (picture[axis] == 1 && labels->info.extent[axis] > 1)
            labels = Project{static_cast<Project::Axis>(axis)}.lower(graph, labels);
    }
    return labels;
}

/// The greatest label within the thickness of each pixel.
Node labels_within(Graph& graph, const Node& labels, const Affine& to_labels, const VolumeInfo& picture) {
    VolumeInfo layered = picture;
    Affine to_layers = to_labels;
    for (int axis = 0; axis < 3; ++axis) {
        const double layers = std::ceil(layers_along(axis, picture, to_labels) - 0.01);
        if (layers == 1) continue;
        layered.extent[axis] = static_cast<std::int64_t>(std::min(layers, 1e9));
        for (auto& row : to_layers) {
            row[axis] /= layers;
            row[3] -= row[axis] * (layers - 1) / 2;
        }
    }
    if (layered.extent == picture.extent) return labels_at(graph, labels, to_labels, picture);
    const VolumeInfo info = on_grid(labels->info, picture);
    if (layered.extent.x == picture.extent.x && layered.extent.y == picture.extent.y) {
        return sample_plane(graph, labels, slab_of({picture.extent, to_labels}, labels->info.extent),
                            {Interpolation::label}, info);
    }
    const Node greatest = greatest_along(graph, labels_at(graph, labels, to_layers, layered), picture.extent);
    return graph.described_as(greatest, on_grid(greatest->info, picture));
}

/// With no spacing, only its extent tells that a picture is a projection of a volume.
bool is_unplaced_projection(const VolumeInfo& picture, const VolumeInfo& labels, const Geometry& place) {
    if ((picture.geometry.spacing_known && place.spacing_known) ||
        !picture.metadata.contains(meaning::folded_key) || place_within(picture, labels.extent))
        return false;
    return std::ranges::all_of(std::array{0, 1, 2}, [&](int axis) {
        return picture.extent[axis] == 1 || picture.extent[axis] == labels.extent[axis];
    });
}

/// The labels that each pixel of a picture shows: on its ray, within its slab, or at its middle.
Node labels_seen_in(Graph& graph, const Node& labels, const VolumeInfo& picture) {
    const Geometry place = grids::own_geometry(graph, labels);
    if (is_unplaced_projection(picture, labels->info, place))
        return greatest_along(graph, labels, picture.extent);

    const auto noted = picture.metadata.find(meaning::camera_key);
    const auto camera = noted == picture.metadata.end() ? std::nullopt : render::Camera::parse(noted->second);
    const bool is_picture_too = labels->info.metadata.contains(meaning::camera_key);
    if (camera && !is_picture_too && labels->info.extent != picture.extent) {
        const VolumeInfo subject{camera->subject_extent(), labels->info.type, camera->subject()};
        const Node within = frameworks::wide::narrowed(
            graph, labels_at(graph, labels, way_to_labels(subject, labels->info, place), subject));
        const Node seen = render::labels_along_rays(
            graph, graph.described_as(within, on_grid(within->info, subject)), *camera);
        return labels_at(graph, seen, way_to_labels(picture, seen->info, seen->info.geometry), picture);
    }
    const std::optional<Affine> to_labels = way_to_labels(picture, labels->info, place);
    return to_labels ? labels_within(graph, labels, *to_labels, picture) : labels;
}

}  // namespace

Node labels_on(Graph& graph, const Node& labels, const VolumeInfo& picture) {
    const Node placed = &picture == &labels->info ? labels : labels_seen_in(graph, labels, picture);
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
        "another beside them in their slice. On a slab, a projection or a rendering, a pixel gets the "
        "greatest label "
        "within its depth.";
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
