
#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "core/partial_scale.hpp"
#include "core/text.hpp"
#include "filters/geometry/grids.hpp"
#include "filters/geometry/sampling.hpp"
#include "volfilter/filters/geometry.hpp"

namespace volfilter {
namespace {

/// The axes of a new grid, and how far along each the old voxels reach.
struct Frame {
    /// From steps along the new axes to steps along the old.
    Affine to_input = grids::identity;
    Vec3<double> sides;
};

Frame frame_of(const Extent& extent) {
    return {.sides = {static_cast<double>(extent.x), static_cast<double>(extent.y),
                      static_cast<double>(extent.z)}};
}

/// Keeps x and the plane of the slices, and stands the other axes upright on them. Every voxel lies within
/// it.
Frame upright_frame(const VolumeInfo& info) {
    // ITK takes axes that lean by less than this for being at right angles.
    constexpr double least_cosine = 1e-4;
    Frame frame = frame_of(info.extent);
    if (!info.geometry.spacing_known || !inverse(info.geometry.affine)) return frame;
    Affine& to_input = frame.to_input;
    const auto dot = [](const Affine& axes, int a, int b) {
        return axes[0][a] * axes[0][b] + axes[1][a] * axes[1][b] + axes[2][a] * axes[2][b];
    };
    bool leans = false;
    for (int axis = 1; axis < 3; ++axis) {
        for (int before = 0; before < axis; ++before) {
            const Affine axes = product(info.geometry.affine, to_input);
            const double lean = dot(axes, axis, before) / dot(axes, before, before);
            leans = leans || lean * lean * dot(axes, before, before) >=
                                 least_cosine * least_cosine * dot(axes, axis, axis);
            for (auto& row : to_input) row[axis] -= lean * row[before];
            frame.sides[before] += std::abs(lean) * static_cast<double>(info.extent[axis] - 1);
        }
    }
    return leans ? frame : frame_of(info.extent);
}

/// The extent whose voxels, each `step` long, cover the sides most nearly.
Extent extent_at(const Vec3<double>& sides, const Vec3<double>& step) {
    Extent extent;
    for (int axis = 0; axis < 3; ++axis) {
        const double side = std::round(sides[axis] / step[axis]);
        if (!(side <= VolumeInfo::max_side)) {
            throw ArgumentError(fmt::format("that spacing gives a side of {:g} voxels, past the limit of {}",
                                            side, VolumeInfo::max_side));
        }
        extent[axis] = std::max<std::int64_t>(static_cast<std::int64_t>(side), 1);
    }
    return extent;
}

/// From a new index to an old one, for grids with the same centre.
Affine centred(const Extent& old, const Extent& extent, Affine to_input, const Vec3<double>& step) {
    for (int axis = 0; axis < 3; ++axis) {
        auto twice_start = static_cast<double>(old[axis] - 1);
        for (int i = 0; i < 3; ++i) {
            to_input[axis][i] *= step[i];
            twice_start -= to_input[axis][i] * static_cast<double>(extent[i] - 1);
        }
        to_input[axis][3] = twice_start / 2;
    }
    return to_input;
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
    step.definition =
        std::string(
            "A spacing gives round(side * old / new) voxels along each axis, and --size as "
            "many as it says over the same field of view; both keep the axes and the centre. "
            "A spacing, or --orthogonal, gives a sheared grid right angles: it keeps the plane of the "
            "slices, and grows to hold every voxel. --like takes another volume's grid. Nothing moves in the "
            "world.") +
        grids::interpolation_definition;
    step.effect = {Effect::Values::sampled, Effect::Anatomy::stays};
    step.wide = WideInput::exact;
    step.example = "resample 1mm";
    step.argument("spacing", &Resample::spacing, "The new spacing; 0 on an axis leaves that axis alone");
    step.option("size", &Resample::size, "The new number of voxels, XxYxZ, in place of a spacing");
    step.option("like", &Resample::like, "The volume whose grid to take, in place of a spacing");
    step.option("orthogonal", &Resample::orthogonal,
                "Gives right angles; alone, it keeps the slices and their spacing");
    step.option("antialias", &Resample::antialias,
                "Smooths each axis that shrinks by a factor f with a Gaussian of (f - 1) / 2 voxels first");
    grids::declare_sampling(step);
}

Node Resample::lower(Graph& graph, const Node& input) const {
    const int given = int{spacing.has_value()} + int{size.has_value()} + int{like.has_value()};
    if (given > 1 || (given == 0 && !orthogonal))
        throw ArgumentError(
            "give exactly one of these: a spacing such as 1mm, --size, --like; or --orthogonal alone");
    if (like && orthogonal) throw ArgumentError("--like takes a grid as it is, so leave out --orthogonal");

    const VolumeInfo& info = input->info;
    VolumeInfo result = info;
    Affine to_input;
    if (like) {
        result = grids::result_like(graph, info, like);
        result.meaning = info.meaning;
        to_input = product(grids::world_to_index(info.geometry), result.geometry.affine);
    } else {
        const Frame frame = spacing || orthogonal ? upright_frame(info) : frame_of(info.extent);
        Vec3<double> step{1, 1, 1};
        if (spacing) {
            step = spacing->in_voxels(
                {product(info.geometry.affine, frame.to_input), info.geometry.spacing_known});
            for (int axis = 0; axis < 3; ++axis) step[axis] = step[axis] == 0 ? 1 : step[axis];
        }
        result.extent = size ? *size : extent_at(frame.sides, step);
        result.validate();
        if (spacing) grids::warn_of_thickening(graph, "resample", info.extent, result.extent);
        for (int axis = 0; axis < 3 && size; ++axis)
            step[axis] = frame.sides[axis] / static_cast<double>(result.extent[axis]);
        to_input = centred(info.extent, result.extent, frame.to_input, step);
        place_on(info, to_input, result);
    }
    grids::Wishes wishes(*this);
    wishes.antialias = antialias;
    return grids::sample(graph, input, wishes, {to_input}, std::move(result));
}

}  // namespace volfilter
