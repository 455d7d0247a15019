#include <fmt/core.h>

#include "core/text.hpp"
#include "filters/geometry/sampling.hpp"
#include "filters/pictures/band.hpp"
#include "filters/pictures/plane_sampling.hpp"
#include "frameworks/wide/terms.hpp"
#include "meaning/depth.hpp"
#include "meaning/display_range.hpp"
#include "meaning/labels.hpp"
#include "meaning/unmarked.hpp"

namespace volfilter {
namespace {

struct NamedPlane {
    std::string_view name;
    Slice::Direction normal;
};
constexpr std::array<NamedPlane, 3> named_planes{
    {{"axial", Slice::axial}, {"coronal", Slice::coronal}, {"sagittal", Slice::sagittal}}};

/// The interpolations that only the resampler has.
Node slice_by_resampler(Graph& graph, const Node& input, const Slice& slice, const pictures::Plane& plane) {
    if (slice.slab)
        throw ArgumentError("a slab takes linear, nearest or label", {.parameter = "interpolation"});
    const Resample wishes{.interpolation = slice.interpolation, .fill = slice.fill};
    return grids::sample(graph, input, grids::Wishes(wishes), {plane.to_input},
                         pictures::on_plane(input->info, plane));
}

Node sliced(Graph& graph, const Node& input, const Slice& slice, const pictures::Plane& plane) {
    const VolumeInfo& info = input->info;
    pictures::PlaneSampling how{slice.interpolation.value_or(grids::default_interpolation(info)),
                                slice.mode.value_or(Slice::Mode::max),
                                grids::fill_for(slice.fill, Border::constant, info)};
    if (how.interpolation == Interpolation::cubic || how.interpolation == Interpolation::hardware)
        return slice_by_resampler(graph, input, slice, plane);

    const bool averages = how.mode == Slice::Mode::mean;
    if (averages && slice.interpolation.value_or(Interpolation::linear) != Interpolation::linear)
        throw ArgumentError("a mean takes linear interpolation", {.parameter = "interpolation"});
    const bool is_between = pictures::lies_between_voxels(plane, info.extent);
    VolumeInfo result = pictures::on_plane(info, plane);
    if (slice.slab) result.metadata[meaning::folded_key] = "slab";
    if (info.content == Content::mask && how.fill != 0 && how.fill != 1) result.content = Content::intensity;
    // Floats would round integers of 32 bits and more. For other types, the program stays as the plane moves.
    const bool may_round = size_of(info.type) >= 4 && info.type != PixelType::float32;
    if (!is_between && may_round && how.interpolation == Interpolation::linear && !averages)
        how.interpolation = Interpolation::nearest;

    if (!averages && (how.interpolation != Interpolation::linear || !is_between)) {
        if (is_between && !slice.interpolation) meaning::require_true_mark(graph, input);
        Node picked = pictures::sample_plane(graph, input, plane, how, std::move(result));
        meaning::pass_on_doubt(graph, input, picked);
        return picked;
    }
    if (!slice.interpolation) meaning::require_no_unmarked_labels(graph, input);
    const Node numbers =
        meaning::fit_to_average(graph, input, averages ? "use --mode max" : "use --interpolation label");
    const Node values = frameworks::wide::narrowed(graph, pictures::band_around(graph, numbers, plane));
    how.interpolation = Interpolation::linear;
    result.type = averages && info.content != Content::colour ? PixelType::float32 : values->info.type;
    result.content = Content::intensity;
    return pictures::sample_plane(graph, values, plane, how, std::move(result));
}

bool reaches_outside(const pictures::Plane& plane, const Extent& volume) {
    for (int axis = 0; axis < 3; ++axis) {
        const auto& row = plane.to_input[axis];
        const double across = row[0] * static_cast<double>(plane.extent.x - 1) / 2;
        const double down = row[1] * static_cast<double>(plane.extent.y - 1) / 2;
        const double half = static_cast<double>(volume[axis]) / 2;
        if (std::abs(row[3] + across + down + 0.5 - half) + std::abs(across) + std::abs(down) > half)
            return true;
    }
    return false;
}

}  // namespace

void Slice::declare(Declaration<Slice>& step) {
    step.name = "slice";
    step.family = "Pictures";
    step.summary = "Cut a plane at any angle";
    step.definition =
        "Gives a volume that is one voxel deep, with square pixels, whose affine puts it in its true place. "
        "Its "
        "x runs to the right of the picture and its y downwards. A patient is seen from the feet, the front "
        "or "
        "the left, as in radiology, and an oblique plane is turned like the nearest of those. Values are "
        "those "
        "of resample, in the input's type. A slab is sampled at least once for each voxel of its thickness, "
        "and leaves out NaN and what lies outside. Its mean is float32, except for colour.";
    step.effect = {Effect::Values::sampled, Effect::Anatomy::stays};
    step.wide = WideInput::exact;
    step.example = "slice coronal --slab 10mm";
    step.argument("plane", &Slice::normal, "axial, coronal, sagittal, or a normal X,Y,Z in RAS");
    step.option("at", &Slice::at, "The middle of the picture; by default that of the volume");
    step.option("size", &Slice::size, "The picture's pixels; by default as many as hold the volume");
    step.option("pixel", &Slice::pixel,
                "The side of a pixel; by default the finest spacing in the plane, or what fits --size");
    step.option("slab", &Slice::slab, "The thickness, half of which lies on each side of the plane");
    step.option("mode", &Slice::mode, "What a slab shows of its values; by default max");
    step.option("up", &Slice::up, "What points up; the plane is then seen looking along its normal");
    step.option("interpolation", &Slice::interpolation,
                "How values between voxels are found; by default label for labels and masks, else linear");
    step.option("fill", &Slice::fill, grids::fill_help);
}

Node Slice::lower(Graph& graph, const Node& input) const {
    if (mode && !slab) throw ArgumentError("--mode has no effect without --slab", {.parameter = "mode"});
    // The affine follows the point and the normal, and later steps read it. So a prepared pipeline is lowered
    // again for them, into a graph that its plan still serves.
    const pictures::Plane plane = pictures::plane_of(*this, input->info);
    Node result = sliced(graph, input, *this, plane);
    if (!fill && reaches_outside(plane, input->info.extent) && meaning::has_ground_below_zero(graph, input)) {
        graph.messages().warn(
            "slice: much of the input lies far below 0, but its unit is not known to be HU, so it is "
            "surrounded by 0; for a CT, give --fill -1000");
    }
    meaning::pass_on_display_range(graph, input, result);
    return result;
}

void ValueText<Slice::Direction>::read(Value& value, std::string_view text, const Catalogue& /*from*/) {
    const std::string typed = text::lower(text);
    for (const auto& [name, normal] : named_planes) {
        if (name != typed) continue;
        value = normal;
        return;
    }
    std::vector<double> parts;
    for (const std::string_view part : text::split(typed, ','))
        parts.push_back(text::to_number(text::trim(part)).value_or(NAN));
    if (parts.size() != 3 || !std::isfinite(parts[0] * 0 + parts[1] * 0 + parts[2] * 0)) {
        throw ArgumentError(fmt::format("'{}' is not axial, coronal, sagittal or a direction such as 1,0,1{}",
                                        text, text::suggestion(typed, {"axial", "coronal", "sagittal"})));
    }
    value = {parts[0], parts[1], parts[2]};
}

std::vector<std::string> ValueText<Slice::Direction>::write(const Value& value) {
    return {fmt::format("{},{},{}", value.x, value.y, value.z)};
}

}  // namespace volfilter
