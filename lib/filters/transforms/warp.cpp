#include "filters/geometry/grids.hpp"
#include "filters/transforms/chain.hpp"

namespace volfilter {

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
    const transforms::Chain chain(graph, {Transform::Matrix::field(field)});
    return chain.sample(input, grids::Wishes(*this), grids::result_like(graph, input->info, like));
}

}  // namespace volfilter
