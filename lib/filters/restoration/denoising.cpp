#include "filters/restoration/denoising.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>
#include <numeric>

#include "filters/measurement/histogram.hpp"
#include "volfilter/extend/stencil.hpp"
#include "volfilter/extend/voxelwise.hpp"

namespace volfilter::denoising {
namespace {

/// Below this, the steps of a denoiser would be too small for a float.
constexpr double min_level = 1e-30;

/// The median magnitude of a standard normal variable.
constexpr double normal_median = 0.6744897501960817;

/// The bins of noise.cl for boxes with a corner of 0. Those before them hold details.
constexpr std::size_t even_at_zero = 65533;
constexpr std::size_t uneven_at_zero = 65534;

/// 0 if there are no details.
double median_detail(const std::vector<std::uint64_t>& counts) {
    const std::uint64_t total =
        std::accumulate(counts.begin(), counts.begin() + even_at_zero, std::uint64_t{0});
    std::uint32_t bin = 0;
    for (std::uint64_t seen = counts[0]; 2 * seen < total; seen += counts[bin]) ++bin;
    return std::bit_cast<float>(bin << 15);
}

/// Whether most of the boxes that vary have a detail, if those with a corner of 0 count too.
bool is_mostly_uneven(const std::vector<std::uint64_t>& counts) {
    const std::uint64_t uneven =
        std::accumulate(counts.begin() + 1, counts.begin() + even_at_zero, counts[uneven_at_zero]);
    return uneven > counts[0] + counts[even_at_zero];
}

Value<Numbers> estimated_noise(Graph& graph, const Node& input, const std::string& step) {
    const VolumeInfo& info = input->info;
    Extent reach;
    // The eight corners are 2^n voxels, 8 / 2^n times each, for a box with n axes.
    double detail_variance = 64;
    for (int axis = 0; axis < 3; ++axis) {
        reach[axis] = info.extent[axis] >= 3 ? 1 : 0;
        detail_variance /= reach[axis] == 1 ? 2 : 1;
    }
    struct Parameters {
        Int3 reach;
    };
    // With a border of NaN, a box that passes the edge is left out.
    const frameworks::Stencil stencil{.source = frameworks::embedded("restoration/noise.cl"),
                                      .reach = reach,
                                      .border = Border::constant,
                                      .fill = std::numeric_limits<double>::quiet_NaN(),
                                      .cost = 60,
                                      .checks_reach = false};
    const Node bins = graph.map(frameworks::stencil_stage(stencil, info.extent, Parameters{to_int3(reach)}),
                                {input}, frameworks::with_values(info, PixelType::uint16));
    const auto estimate = [=, &messages = graph.messages()](const LevelCounts& histogram) {
        const double found =
            as_reported(median_detail(histogram.counts) / std::sqrt(detail_variance) / normal_median, 3);
        if (found == 0 && is_mostly_uneven(histogram.counts))
            throw VolumeError(step + ": too many voxels are 0 to estimate the noise; give --noise",
                              {.remedy = "noise"});
        if (found != 0 && !(found >= min_level && found <= max_level)) {
            throw VolumeError(fmt::format(
                "{}: the noise is {:g}, and must lie between {:g} and {:g}; 'multiply' the volume first",
                step, found, min_level, max_level));
        }
        if (found == 0) messages.warn(step + ": no noise was found, so nothing is removed; give --noise");
        return found;
    };
    Value<Numbers> noise = from_histogram(graph, bins, estimate);
    graph.give("noise", noise);
    return noise;
}

}  // namespace

Level::Level(Graph& graph, const Node& input, const std::string& step, const char* option,
             std::optional<double> given, std::optional<double> noise, double per_noise)
    : values_(Numbers(input->info.channels, given.value_or(noise.value_or(0)))),
      factor_(given ? 1 : per_noise) {
    if (given && noise) throw ArgumentError(fmt::format("give --noise or {}, not both", option));
    if (!given && !noise) values_ = estimated_noise(graph, input, step);
}

float bounded_quotient(double dividend, double divisor) {
    if (dividend == 0) return 0;
    return static_cast<float>(
        std::min<double>(dividend / std::abs(divisor), std::numeric_limits<float>::max()));
}

Vec3<double> closeness(const VolumeInfo& info) {
    const Vec3<double> spacing =
        info.geometry.spacing_known ? info.geometry.spacing() : Vec3<double>{1, 1, 1};
    double finest = std::numeric_limits<double>::infinity();
    for (int axis = 0; axis < 3; ++axis) {
        if (info.extent[axis] > 1) finest = std::min(finest, spacing[axis]);
    }
    if (finest == 0) throw VolumeError("the spacing is zero along an axis; give it with --spacing");
    Vec3<double> result;
    for (int axis = 0; axis < 3; ++axis) result[axis] = info.extent[axis] > 1 ? finest / spacing[axis] : 0;
    return result;
}

Extent within_axes(Extent reach, const Extent& volume) {
    for (int axis = 0; axis < 3; ++axis) {
        if (volume[axis] == 1) reach[axis] = 0;
    }
    return reach;
}

VolumeInfo result_for(const VolumeInfo& input, Border border, double fill) {
    frameworks::require_fill(border, fill, input.type, false);
    return frameworks::with_values(input, input.type);
}

VolumeInfo state_for(const VolumeInfo& input, const Extent& extent) {
    return {extent, PixelType::float32, input.geometry, input.times, input.channels};
}

Value<bool> differ_little(Graph& graph, const Node& before, const Node& after, double tolerance) {
    const Node change =
        frameworks::voxelwise(graph, frameworks::Expression(after) - before, after, PixelType::float32);
    const auto are_small = [tolerance](const std::vector<FiniteRange>& channels) {
        return std::ranges::all_of(channels, [&](const FiniteRange& range) {
            return std::max(-range.least, range.greatest) <= tolerance;
        });
    };
    return graph.derive(are_small, finite_ranges(graph, change));
}

}  // namespace volfilter::denoising
