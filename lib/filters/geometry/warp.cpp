#include <fmt/core.h>

#include "filters/geometry/field.hpp"
#include "filters/geometry/grids.hpp"
#include "volfilter/extend/common.hpp"
#include "volfilter/extend/resample.hpp"
#include "volfilter/filters/voxelwise.hpp"

namespace volfilter {
namespace {

void require_field(const Node& field, const VolumeInfo& result) {
    const VolumeInfo& info = field->info;
    const bool is_flat = info.channels == 2 && info.extent.z == 1 && result.extent.z == 1;
    if (info.times != 1 || (info.channels != 3 && !is_flat)) {
        throw VolumeError(
            fmt::format("warp: an ITK displacement field has 3 channels (2 for an image) and 1 time point, "
                        "not {} and {}{}",
                        info.channels, info.times,
                        info.times == 3 ? "; FSL's and MRtrix's fields must be converted first" : ""));
    }
    grids::require_placed(info, "the field");
}

/// As ITK reads it, a NIfTI file with this intent holds RAS vectors.
bool has_ras_vectors(const VolumeInfo& field) {
    const auto intent = field.metadata.find("info.intent");
    return intent != field.metadata.end() && intent->second == "Displacement vector";
}

}  // namespace

void Warp::declare(Declaration<Warp>& step) {
    step.name = "warp";
    step.family = "Geometry";
    step.summary = "Applies a displacement field from ITK or ANTs";
    step.definition = std::string(
                          "As ITK's DisplacementFieldTransform: the point p of the result shows the input at "
                          "p + field(p). The field's channels are LPS millimetres. It may lie on any grid, "
                          "is interpolated linearly, and is zero outside.") +
                      grids::interpolation_definition;
    step.example = "warp 1Warp.nii.gz --like fixed.nii.gz";
    step.argument("field", &Warp::field, "A volume with three channels, which may come from an earlier step");
    step.option("like", &Warp::like, "The volume whose grid the result takes, if not the input's");
    frameworks::declare_interpolation(step);
}

Node Warp::lower(Graph& graph, const Node& input) const {
    const VolumeInfo& info = input->info;
    VolumeInfo result = grids::result_like(graph, info, like);
    frameworks::require_fill(Border::constant, fill, info.type, true);
    const Node vectors = field.volume(graph);
    require_field(vectors, result);
    const Affine to_index = grids::world_to_index(info.geometry);
    const Affine to_field =
        product(grids::world_to_index(grids::own_geometry(graph, vectors)), result.geometry.affine);

    // Bricks cannot be planned before it is known how far a point may move.
    const FieldBounds bounds = graph.evaluate(bounds_of_field(graph, vectors));
    Affine to_ras = has_ras_vectors(vectors->info) ? grids::identity : flip_lps(grids::identity);
    if (vectors->info.channels == 2) to_ras[2][2] = 0;
    frameworks::Displacement displacement{{}, bounds.least, bounds.most, product(to_index, to_ras)};
    for (std::int64_t i = 0; i < vectors->info.channels; ++i) {
        const Node component = Cast{PixelType::float32}.lower(graph, graph.channel(vectors, i));
        displacement.components[i] = frameworks::resample(
            graph, component, {to_field}, {result.extent, PixelType::float32, result.geometry});
    }
    if (!displacement.components[2]) displacement.components[2] = displacement.components[0];

    const Affine to_input = product(to_index, result.geometry.affine);
    return frameworks::resample(graph, input, {to_input, interpolation, fill, displacement},
                                std::move(result));
}

}  // namespace volfilter
