#include "volfilter/extend/voxelwise.hpp"
#include "volfilter/filters/voxelwise.hpp"

namespace volfilter {

void Mask::declare(Declaration<Mask>& step) {
    step.name = "mask";
    step.family = "Voxel by voxel";
    step.summary = "Keep the voxels within a mask";
    step.definition =
        "Keeps the type, and each voxel exactly, wherever the mask is not 0; a NaN is not 0. The others "
        "become the fill, which the type must hold. The mask must lie on the same grid. If it has one time "
        "point or channel, that serves for all.";
    step.effect = {Effect::Values::picked, Effect::Anatomy::stays};
    step.wide = WideInput::exact;
    step.example = "mask brain.nii.gz";
    step.argument("mask", &Mask::mask, "A volume of any type").type = "volume";
    step.option("fill", &Mask::fill, "The value outside the mask");
}

Node Mask::lower(Graph& graph, const Node& input) const {
    using frameworks::Expression;
    const VolumeInfo& info = input->info;
    frameworks::require_fill(Border::constant, fill, info.type, true);
    const bool spoils_mask = info.content == Content::mask && fill != 0 && fill != 1;
    return frameworks::voxelwise(
        graph,
        Expression::where(mask.exactly_on_grid_of(graph, input), input, Expression(fill).to(info.type)),
        input, info.type, spoils_mask ? Content::intensity : info.content);
}

}  // namespace volfilter
