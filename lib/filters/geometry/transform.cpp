#include <fmt/core.h>

#include "core/text.hpp"
#include "filters/geometry/deformation.hpp"
#include "filters/geometry/field.hpp"
#include "filters/geometry/grids.hpp"
#include "filters/geometry/sampling.hpp"
#include "volfilter/filters/geometry.hpp"

namespace volfilter {
namespace {

/// From an index to FSL's coordinates: millimetres along the index axes, x reversed if they are right-handed.
Geometry flirt_geometry(const VolumeInfo& info) {
    const Geometry seen = grids::as_seen_by(grids::Program::fsl, info);
    Geometry geometry = Geometry::from_spacing(seen.spacing());
    if (determinant(seen.affine) > 0) {
        auto& x = geometry.affine[0];
        x[3] = x[0] * static_cast<double>(info.extent.x - 1);
        x[0] = -x[0];
    }
    return geometry;
}

}  // namespace

// A matrix that comes from no file is written as the twelve numbers of its rows, with commas between them.
void ValueText<Transform::Matrix>::read(Value& value, std::string_view text, const Catalogue& from) {
    const std::optional<Affine> affine = parse_affine(text);
    value = affine ? Value(*affine) : Value::read(from.locate(std::string(text)));
}

std::vector<std::string> ValueText<Transform::Matrix>::write(const Value& value) {
    return {value.path().empty() ? affine_text(value.affine()) : value.path()};
}

void Transform::declare(Declaration<Transform>& step) {
    step.name = "transform";
    step.family = "Geometry";
    step.summary = "Applies a transform from ITK, ANTs or FLIRT";
    step.definition =
        std::string(
            "An ITK or ANTs transform (.tfm, .txt, .mat, .h5 or .xfm) takes each point of the result to "
            "the point of the input that it shows. So does a 4x4 matrix as text, in RAS "
            "millimetres with --convention ras and in LPS with itk; with fsl it is FLIRT's, "
            "whose reference is the result's grid. A file may hold B-splines and displacement fields, and "
            "the input is still sampled once. Those have no inverse, and turn vectors as warp does.") +
        grids::interpolation_definition;
    step.effect = {Effect::Values::sampled, Effect::Anatomy::moves};
    step.wide = WideInput::exact;
    step.example = "transform rigid.tfm --like fixed.nii.gz";
    step.argument("matrix", &Transform::matrix, "An ITK or ANTs transform, or a 4x4 matrix as text");
    step.option("convention", &Transform::convention, "What a bare matrix means");
    step.option("like", &Transform::like, "The volume whose grid the result takes, if not the input's");
    step.option("inverse", &Transform::inverse, "Applies the inverse");
    grids::declare_sampling(step);
}

Node Transform::lower(Graph& graph, const Node& input) const {
    const std::string name = matrix.path().empty() ? "the matrix" : matrix.path();
    if (!matrix.path().empty()) graph.note_input_file(matrix.path());
    const std::optional<Convention> meaning = convention ? convention : matrix.convention();
    if (matrix.is_minc_ && !matrix.convention() && meaning.value_or(Convention::fsl) == Convention::fsl) {
        throw ArgumentError(
            fmt::format("MINC's tools and ITK apply {} in opposite ways; give --convention ras --inverse to "
                        "do as mincresample does, or --convention itk to do as ITK does",
                        name),
            {.remedy = "convention"});
    }
    if (!meaning)
        throw ArgumentError(
            fmt::format("{} does not say what its numbers mean; give --convention ras, itk or fsl", name));
    if (matrix.convention() && matrix.convention() != meaning)
        throw ArgumentError(fmt::format("{} is an ITK transform; leave out --convention", name));
    if (inverse && !matrix.is_linear()) {
        throw ArgumentError(
            fmt::format("{} is not linear, so --inverse cannot undo it; use the inverse transform that the "
                        "registration wrote",
                        name));
    }
    const std::optional<Affine> inverted = volfilter::inverse(matrix.affine_);
    if (!inverted)
        throw VolumeError(fmt::format("transform: {} is not finite, or flattens the volume", name));

    const VolumeInfo& info = input->info;
    VolumeInfo result = grids::result_like(graph, info, like);
    const auto coordinates_of = [&](const VolumeInfo& volume) {
        if (meaning == Convention::fsl) return flirt_geometry(volume);
        if (meaning != Convention::itk) return volume.geometry;
        return Geometry::from_affine(flip_lps(grids::as_seen_by(grids::Program::itk, volume).affine));
    };
    const Affine& backwards = inverse != (meaning == Convention::fsl) ? *inverted : matrix.affine_;
    const Affine to_index = grids::world_to_index(coordinates_of(info));
    const Affine to_world = coordinates_of(result).affine;
    const Affine to_input = product(to_index, product(backwards, to_world));
    if (const auto& deformation = matrix.deformation_) {
        // The field leaves out the linear parts, which would make each brick need most of the input.
        for (const std::string& grid : deformation->grids()) graph.note_input_file(grid);
        const Node field = graph.input(deformation->remainder_on(result, to_world, graph.scratch()));
        return warped(graph, input, grids::Wishes(*this), {field, grids::identity, to_input, to_index},
                      result);
    }
    grids::note_motion(graph, info, result, to_input);
    return grids::sample(graph, input, grids::Wishes(*this), {to_input}, std::move(result));
}

}  // namespace volfilter
