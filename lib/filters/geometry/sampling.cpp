#include "filters/geometry/sampling.hpp"

#include <algorithm>
#include <cmath>

#include "frameworks/wide/terms.hpp"
#include "meaning/display_range.hpp"
#include "meaning/labels.hpp"
#include "meaning/unmarked.hpp"
#include "volfilter/filters/smoothing.hpp"
#include "volfilter/filters/voxelwise.hpp"

namespace volfilter::grids {
namespace {

/// Of the Gaussian that takes out the detail that the new grid is too coarse for.
Vec3<double> antialiasing_sigma(const Affine& to_input, const Extent& input) {
    Vec3<double> sigma;
    for (int axis = 0; axis < 3; ++axis) {
        const double factor = std::hypot(to_input[axis][0], to_input[axis][1], to_input[axis][2]);
        // Up to this factor, the Gaussian reaches no neighbour.
        sigma[axis] = factor > 1.2501 && input[axis] > 1 ? (factor - 1) / 2 : 0;
    }
    return sigma;
}

}  // namespace

Interpolation default_interpolation(const VolumeInfo& info) {
    const bool are_names =
        info.content == Content::labels || (info.content == Content::mask && is_integer(info.type));
    return are_names ? Interpolation::label : Interpolation::linear;
}

double fill_for(const std::optional<double>& given, Border border, const VolumeInfo& info) {
    const bool is_air = border == Border::constant && info.meaning.unit == "HU";
    return given.value_or(is_air ? std::max(-1000.0, lowest_value(info.type)) : 0);
}

Node sample(Graph& graph, const Node& input, const Wishes& wishes, frameworks::Resampling points,
            VolumeInfo result) {
    const VolumeInfo& info = input->info;
    points.interpolation =
        wishes.interpolation.value_or(wishes.antialias ? Interpolation::linear : default_interpolation(info));
    points.border = wishes.border;
    points.fill = fill_for(wishes.fill, wishes.border, info);
    const bool picks =
        points.interpolation == Interpolation::nearest || points.interpolation == Interpolation::label;
    if (wishes.antialias && picks)
        throw ArgumentError("--antialias makes new values, which nearest and label interpolation must not");

    const Vec3<double> sigma =
        wishes.antialias ? antialiasing_sigma(points.to_input, info.extent) : Vec3<double>{};
    const bool smooths = sigma != Vec3<double>{};
    const bool is_between = frameworks::samples_between_voxels(points, info.extent, result);
    if (picks && is_between && !wishes.interpolation) meaning::require_true_mark(graph, input);
    if (!smooths && (picks || !is_between)) {
        Node picked = frameworks::resample(graph, input, points, std::move(result));
        meaning::pass_on_doubt(graph, input, picked);
        meaning::pass_on_display_range(graph, input, picked);
        return picked;
    }
    if (!wishes.interpolation) meaning::require_no_unmarked_labels(graph, input);
    Node values = meaning::fit_to_average(graph, input,
                                          smooths ? "leave out --antialias" : "use --interpolation label");
    values = frameworks::wide::narrowed(graph, values);
    result.type = values->info.type;
    if (smooths)
        values =
            Gaussian{Length(sigma, Unit::vox)}.lower(graph, Cast{PixelType::float32}.lower(graph, values));
    result.content = Content::intensity;
    Node blended = frameworks::resample(graph, values, points, std::move(result));
    meaning::pass_on_display_range(graph, input, blended);
    return blended;
}

}  // namespace volfilter::grids
