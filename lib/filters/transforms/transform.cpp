#include "filters/geometry/grids.hpp"
#include "filters/transforms/chain.hpp"
#include "volfilter/pipeline.hpp"

namespace volfilter {

void Transform::declare(Declaration<Transform>& step) {
    step.name = "transform";
    step.family = "Geometry";
    step.summary = "Applies transforms from register, ITK, ANTs or FLIRT";
    step.definition =
        std::string(
            "A transform takes each point of the result to the point of the input that it shows. It is a "
            "file "
            "of ITK or ANTs (.tfm, .txt, .mat, .h5 or .xfm), a displacement field, or the @NAME of a "
            "registration. It may also be a 4x4 matrix as text, in RAS millimetres with --convention ras and "
            "in LPS with itk; with fsl it is FLIRT's, whose reference is the result's grid. The point then "
            "goes through each --then in turn, and the input is still sampled once. inverse:FILE stands for "
            "the inverse of a linear one. Without --like, the result has the grid of a first transform that "
            "is a field or a registration's, and otherwise the input's. Vectors are turned as warp does.") +
        grids::interpolation_definition;
    step.effect = {Effect::Values::sampled, Effect::Anatomy::moves};
    step.wide = WideInput::exact;
    step.example = "transform rigid.tfm --like fixed.nii.gz";
    step.argument("matrix", &Transform::matrix,
                  "The first transform that a point of the result goes through");
    step.option("then", &Transform::then, "The next one; it may be repeated");
    step.option("convention", &Transform::convention, "What a bare matrix means");
    step.option("like", &Transform::like, "The volume whose grid the result takes");
    step.option("inverse", &Transform::inverse, "Applies the inverse of them all");
    grids::declare_sampling(step);
}

Volume Transform::operator()(const Volume& input, const RunOptions& options) const {
    return Pipeline(*this)(input, options);
}

Node Transform::lower(Graph& graph, const Node& input) const {
    std::vector<Matrix> members = then;
    members.insert(members.begin(), matrix);
    const transforms::Chain chain(graph, std::move(members), convention, inverse);
    return chain.sample(input, grids::Wishes(*this), chain.result_for(input->info, like));
}

}  // namespace volfilter
