#include <fmt/core.h>

#include "filters/geometry/field.hpp"
#include "filters/geometry/grids.hpp"
#include "filters/geometry/sampling.hpp"
#include "volfilter/filters/geometry.hpp"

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
    const VolumeInfo result = grids::result_like(graph, info, like);
    const Node vectors = field.volume(graph);
    require_field(vectors, result);
    // A field is ITK's, and refers to where that would place the volumes, unless it is known not to.
    const bool as_itk = !vectors->info.metadata.contains("world.true");
    constexpr grids::Program itk = grids::Program::itk;
    const Affine to_index = grids::world_to_index(as_itk ? grids::as_seen_by(itk, info) : info.geometry);
    const Affine to_world = (as_itk ? grids::as_seen_by(itk, result) : result.geometry).affine;
    const Affine world_to_field = grids::world_to_index(as_itk ? grids::as_seen_by(itk, graph, vectors)
                                                               : grids::own_geometry(graph, vectors));
    return warped(graph, input, grids::Wishes(*this),
                  {vectors, product(world_to_field, to_world), product(to_index, to_world),
                   product(to_index, flip_lps(grids::identity))},
                  result);
}

}  // namespace volfilter
