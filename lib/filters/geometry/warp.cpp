#include <fmt/core.h>

#include "filters/geometry/field.hpp"
#include "filters/geometry/grids.hpp"
#include "filters/geometry/sampling.hpp"
#include "volfilter/extend/common.hpp"
#include "volfilter/filters/geometry.hpp"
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

}  // namespace

void Warp::declare(Declaration<Warp>& step) {
    step.name = "warp";
    step.family = "Geometry";
    step.summary = "Applies a displacement field from ITK or ANTs";
    step.definition = std::string(
                          "As ITK's DisplacementFieldTransform: the point p of the result shows the input at "
                          "p + field(p). The field's channels are LPS millimetres. It may lie on any grid, "
                          "is interpolated linearly, and is zero outside. Vectors are turned and stretched "
                          "as their surroundings are.") +
                      grids::interpolation_definition;
    step.effect = {Effect::Values::sampled, Effect::Anatomy::moves};
    step.wide = WideInput::exact;
    step.example = "warp 1Warp.nii.gz --like fixed.nii.gz";
    step.argument("field", &Warp::field, "A volume with three channels, which may come from an earlier step");
    step.option("like", &Warp::like, "The volume whose grid the result takes, if not the input's");
    grids::declare_sampling(step);
}

Node Warp::lower(Graph& graph, const Node& input) const {
    const VolumeInfo& info = input->info;
    VolumeInfo result = grids::result_like(graph, info, like);
    frameworks::require_fill(border, grids::fill_for(fill, border, info), info.type, true);
    const Node vectors = field.volume(graph);
    require_field(vectors, result);
    constexpr grids::Program itk = grids::Program::itk;
    const Affine to_index = grids::world_to_index(grids::as_seen_by(itk, info));
    const Affine world_to_field = grids::world_to_index(grids::as_seen_by(itk, graph, vectors));
    const Affine to_world = grids::as_seen_by(itk, result).affine;
    const Affine to_field = product(world_to_field, to_world);
    const auto on_result = [&](const Node& part) {
        return frameworks::resample(graph, part, {to_field},
                                    {result.extent, PixelType::float32, result.geometry});
    };

    // Bricks cannot be planned before it is known how far a point may move.
    const FieldBounds bounds = graph.evaluate(bounds_of_field(graph, vectors));
    Affine to_ras = flip_lps(grids::identity);
    if (vectors->info.channels == 2) to_ras[2][2] = 0;
    frameworks::Displacement displacement{{}, bounds.least, bounds.most, product(to_index, to_ras)};
    std::vector<Node> components;
    for (std::int64_t i = 0; i < vectors->info.channels; ++i) {
        components.push_back(Cast{PixelType::float32}.lower(graph, graph.channel(vectors, i)));
        displacement.components[i] = on_result(components.back());
    }
    if (!displacement.components[2]) displacement.components[2] = displacement.components[0];

    grids::note_motion(graph, info, result, std::nullopt);
    if (!info.meaning.gradients.empty())
        graph.messages().warn(
            "warp: it turns each voxel in its own way, so the result has no gradient table");
    Node moved =
        grids::sample(graph, input, grids::Wishes(*this),
                      {.to_input = product(to_index, to_world), .displacement = displacement}, result);
    if (info.content != Content::vectors) return moved;
    return turned_by_field(graph, moved, components, product(world_to_field, flip_lps(grids::identity)),
                           on_result);
}

}  // namespace volfilter
