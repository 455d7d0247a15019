#include "volfilter/extend/resample.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "core/text.hpp"
#include "filters/geometry/grids.hpp"
#include "volfilter/extend/common.hpp"
#include "volfilter/filters/smoothing.hpp"
#include "volfilter/filters/voxelwise.hpp"

namespace volfilter {
namespace {

/// The extent whose voxels, each `step` old ones long, cover the old extent most nearly.
Extent extent_at(const Extent& old, const Vec3<double>& step) {
    Extent extent;
    for (int axis = 0; axis < 3; ++axis) {
        const double side = std::round(static_cast<double>(old[axis]) / step[axis]);
        if (!(side <= VolumeInfo::max_side)) {
            throw ArgumentError(fmt::format("that spacing gives a side of {:g} voxels, past the limit of {}",
                                            side, VolumeInfo::max_side));
        }
        extent[axis] = std::max<std::int64_t>(static_cast<std::int64_t>(side), 1);
    }
    return extent;
}

/// From a new index to an old one, for grids with the same axes and centre.
Affine centred_scaling(const Extent& old, const Extent& extent, const Vec3<double>& step) {
    Affine scaling{};
    for (int axis = 0; axis < 3; ++axis) {
        scaling[axis][axis] = step[axis];
        scaling[axis][3] =
            (static_cast<double>(old[axis] - 1) - step[axis] * static_cast<double>(extent[axis] - 1)) / 2;
    }
    return scaling;
}

/// Takes out the detail that the new grid is too coarse for.
Node antialiased(Graph& graph, const Node& input, const Affine& to_input) {
    Vec3<double> sigma;
    for (int axis = 0; axis < 3; ++axis) {
        const double factor = std::hypot(to_input[axis][0], to_input[axis][1], to_input[axis][2]);
        // Up to this factor, the Gaussian reaches no neighbour.
        sigma[axis] = factor > 1.2501 && input->info.extent[axis] > 1 ? (factor - 1) / 2 : 0;
    }
    if (sigma == Vec3<double>{}) return input;
    return Gaussian{Length(sigma, Unit::vox)}.lower(graph, Cast{PixelType::float32}.lower(graph, input));
}

}  // namespace

void ValueText<Extent>::read(Extent& value, std::string_view text, const Catalogue& /*from*/) {
    const std::string typed = text::lower(text);
    const std::vector<std::string_view> sides = text::split(typed, 'x');
    for (int axis = 0; axis < 3; ++axis) {
        const std::optional<std::int64_t> side =
            sides.size() == 3 ? text::to_integer(sides[axis]) : std::nullopt;
        if (!side) throw ArgumentError(fmt::format("'{}' is not a size; write it like 256x256x128", text));
        value[axis] = *side;
    }
}

std::vector<std::string> ValueText<Extent>::write(const Extent& value) {
    return {to_string(value)};
}

void Resample::declare(Declaration<Resample>& step) {
    step.name = "resample";
    step.family = "Geometry";
    step.summary = "Samples the volume on another grid";
    step.definition = std::string(
                          "A spacing gives round(side * old / new) voxels along each axis, and --size as "
                          "many as it says over the same field of view; both keep the axes and the centre. "
                          "--like takes another volume's grid. Nothing moves in the world.") +
                      grids::interpolation_definition;
    step.example = "resample 1mm";
    step.argument("spacing", &Resample::spacing, "The new spacing; 0 on an axis leaves that axis alone");
    step.option("size", &Resample::size, "The new number of voxels, XxYxZ, in place of a spacing");
    step.option("like", &Resample::like, "The volume whose grid to take, in place of a spacing");
    step.option("antialias", &Resample::antialias,
                "Smooths each axis that shrinks by a factor f with a Gaussian of (f - 1) / 2 voxels first");
    frameworks::declare_interpolation(step);
}

Node Resample::lower(Graph& graph, const Node& input) const {
    if (int{spacing.has_value()} + int{size.has_value()} + int{like.has_value()} != 1)
        throw ArgumentError("give exactly one of these: a spacing such as 1mm, --size, --like");
    if (antialias && (interpolation == Interpolation::nearest || interpolation == Interpolation::label))
        throw ArgumentError("--antialias makes new values, which nearest and label interpolation must not");

    const VolumeInfo& info = input->info;
    VolumeInfo result = info;
    Affine to_input;
    if (like) {
        result = grids::result_like(graph, info, like);
        to_input = product(grids::world_to_index(info.geometry), result.geometry.affine);
    } else {
        Vec3<double> step;
        if (spacing) {
            step = spacing->in_voxels(info.geometry);
            for (int axis = 0; axis < 3; ++axis) step[axis] = step[axis] == 0 ? 1 : step[axis];
        }
        result.extent = size ? *size : extent_at(info.extent, step);
        result.validate();
        if (spacing) grids::warn_of_thickening(graph, "resample", info.extent, result.extent);
        for (int axis = 0; axis < 3 && size; ++axis)
            step[axis] = static_cast<double>(info.extent[axis]) / static_cast<double>(result.extent[axis]);
        to_input = centred_scaling(info.extent, result.extent, step);
        if (info.geometry.spacing_known) result.geometry.affine = product(info.geometry.affine, to_input);
    }
    return frameworks::resample(graph, antialias ? antialiased(graph, input, to_input) : input,
                                {to_input, interpolation, fill}, std::move(result));
}

}  // namespace volfilter
