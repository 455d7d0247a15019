#include "volfilter/extend/resample.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>
#include <span>

#include "frameworks/resample_points.hpp"
#include "frameworks/wide/codes.hpp"
#include "frameworks/wide/terms.hpp"
#include "volfilter/extend/choice.hpp"
#include "volfilter/extend/common.hpp"
#include "volfilter/extend/separable.hpp"
#include "volfilter/extend/voxelwise.hpp"

namespace volfilter::frameworks {
namespace {

/// The most voxels in a row of a CPU's tile, and in the part of an input row that it blends.
constexpr std::int64_t tile_width = 512;
constexpr std::int64_t most_inputs = 2048;

/// The side of a CPU's column of slices, and of the part of the input that it may read.
constexpr std::int64_t column_side = 32;
constexpr std::int64_t footprint = 48;

/// The voxels of a GPU's work-item, which share the work of finding the first point.
constexpr std::int64_t column_depth = 16;

constexpr int prefilter_radius = 12;

class ResampleStage final : public MapStage {
public:
    struct Method {
        const char* file;
        Extent cpu_tile;
        /// How many times as fast as finding each point by itself it is.
        double cpu_gain;
        double gpu_gain = 1;
    };

    ResampleStage(const SamplePoints& points, Interpolation interpolation, const Method& method)
        : points_(points), interpolation_(interpolation), method_(method) {}

    double cost(const Target& target) const override {
        constexpr std::array<double, 5> by_interpolation{100, 50, 700, 250, 60};
        return by_interpolation.at(static_cast<std::size_t>(interpolation_)) /
               (target.uses_cpu_schedule() ? method_.cpu_gain : method_.gpu_gain);
    }
    bool raises_flags() const override { return false; }
    bool samples() const override { return true; }
    bool needs_textures() const override { return interpolation_ == Interpolation::hardware; }
    /// Sixty-four fetches lose more than a copy takes.
    double texture_gain() const override { return interpolation_ == Interpolation::cubic ? -2 : 0; }
    bool writes_textures() const override { return true; }
    Region needs(std::size_t input, const Region& output) const override {
        return input == 0 ? points_.needs(output) : output;
    }

    void rehearse(const Launch& launch) const override { run(launch); }
    void run(const Launch& launch) const override {
        const bool on_cpu = launch.target.uses_cpu_schedule() && !needs_textures();
        const Extent tile = on_cpu ? method_.cpu_tile : Extent{1, 1, column_depth};
        constexpr std::array macros{"LINEAR", "NEAREST", "CUBIC", "LABEL", "LINEAR -DHARDWARE"};
        const std::vector<Brick>& in = launch.inputs;
        const bool displaced = in.size() > 1;
        const bool is_long = in[0].shape.slice_pitch * in[0].shape.extent[2] >= std::int64_t{1} << 31;
        const Kernel kernel = built_in(
            launch, method_.file, "resample",
            fmt::format("-D{} -DTILE_WIDTH={} -DMOST_INPUTS={} -DCOLUMN={} -DSIDE={} -DFOOTPRINT={}{}{}",
                        macros.at(static_cast<std::size_t>(interpolation_)), tile_width, most_inputs,
                        column_depth, column_side, footprint, displaced ? " -DDISPLACED" : "",
                        is_long ? " -DLONG_OFFSETS" : ""),
            {kernel_struct<SamplePoints::Argument>("Sampling")});
        const auto with = [&](const auto&... fields) {
            kernel(tile_grid(launch, tile), in[0].memory, in[0].shape, launch.output->memory,
                   launch.output->shape, to_int3(launch.region.start), to_int3(launch.region.extent),
                   to_int3(tile), points_.argument(launch.time), fields...);
        };
        if (!displaced) return with();
        with(in[1].memory, in[1].shape, in[2].memory, in[2].shape, in[3].memory, in[3].shape);
    }

private:
    SamplePoints points_;
    Interpolation interpolation_;
    Method method_;
};

std::shared_ptr<const MapStage> resample_stage(const SamplePoints& points, Interpolation interpolation) {
    const auto stage = [&](const ResampleStage::Method& method) {
        return std::make_shared<ResampleStage>(points, interpolation, method);
    };
    const bool is_linear = interpolation == Interpolation::linear;
    // Blending whole rows is wasted where few of their voxels are sampled.
    const bool by_rows = points.is_aligned() && points.row_step() <= 8 &&
                         (is_linear || interpolation == Interpolation::nearest);
    std::vector<Candidate> kernels{
        {stage({"frameworks/resample.cl", {tile_width, 16, 8}, 1, by_rows ? 3.0 : 1})}};
    if (by_rows) {
        const auto fitting = static_cast<std::int64_t>((most_inputs - 4) / std::max(points.row_step(), 1.0));
        kernels.push_back(
            {stage({"frameworks/resample_aligned.cl", {std::min(tile_width, fitting), 64, 4}, 3}),
             &Target::uses_cpu_schedule});
    }
    if (is_linear && points.keeps_slices() && (column_side - 1) * points.diagonal_step() + 3 <= footprint) {
        // It reads whole vectors along x, and wastes the lanes that have no slice.
        const auto fills_vectors = [](const Launch& launch) {
            return launch.inputs[0].shape.extent[0] >= 16 && launch.region.extent.z >= 6;
        };
        kernels.push_back({stage({"frameworks/resample_slices.cl", {column_side, column_side, 64}, 2}),
                           &Target::uses_cpu_schedule, fills_vectors});
    }
    return cheapest_of(std::move(kernels));
}

/// The inverse of sampling a cubic B-spline. Its taps fall by a factor of 3.7 each, so what is cut off is
/// below a float's precision; unlike the recursive form, it gives the same bits in any brick.
std::vector<double> spline_prefilter() {
    std::vector<double> taps;
    for (int i = -prefilter_radius; i <= prefilter_radius; ++i)
        taps.push_back(std::pow(std::numbers::sqrt3 - 2, std::abs(i)));
    const double sum = std::accumulate(taps.begin(), taps.end(), 0.0);
    for (double& tap : taps) tap /= sum;
    return taps;
}

/// The coefficients of the cubic B-spline through the input.
Node spline_of(Graph& graph, const Node& input, const SamplePoints& points) {
    SeparableTaps taps;
    for (int axis = 0; axis < 3; ++axis)
        taps[axis] = points.spans(axis) ? spline_prefilter() : std::vector{1.0};
    return separable(graph, input, taps, Border::mirror, 0, with_values(input->info, PixelType::float32));
}

/// The least and the greatest coordinate that the points have along an axis of the input.
std::pair<double, double> bounds_along(int axis, const Affine& to_input,
                                       const std::optional<Displacement>& displacement,
                                       const Extent& output) {
    double least = to_input[axis][3];
    double most = least;
    const auto widen = [&](double a, double b) {
        least += std::min(a, b);
        most += std::max(a, b);
    };
    for (int i = 0; i < 3; ++i) {
        widen(0, to_input[axis][i] * static_cast<double>(output[i] - 1));
        if (!displacement) continue;
        const double factor = displacement->to_voxels[axis][i];
        widen(factor * displacement->least[i], factor * displacement->most[i]);
    }
    return {least, most};
}

/// The input, and as much beyond its edges as the points come near. `how` then samples that.
Node with_border(Graph& graph, const Node& input, Resampling& how, const Extent& output) {
    const double margin = how.interpolation == Interpolation::cubic ? 2 + prefilter_radius : 0;
    const Border border = std::exchange(how.border, Border::constant);
    VolumeInfo info = input->info;
    Index first;
    const std::span matrices = how.by_time.empty() ? std::span(&how.to_input, 1) : std::span(how.by_time);
    for (int axis = 0; axis < 3; ++axis) {
        if (info.extent[axis] == 1) {
            for (Affine& matrix : matrices) matrix[axis] = {};
            if (how.displacement) how.displacement->to_voxels[axis] = {};
            continue;
        }
        auto [least, most] = bounds_along(axis, matrices.front(), how.displacement, output);
        for (const Affine& matrix : matrices) {
            const auto [low, high] = bounds_along(axis, matrix, how.displacement, output);
            least = std::min(least, low);
            most = std::max(most, high);
        }
        least = std::floor(least) - margin;
        most = std::ceil(most) + margin;
        if (least >= 0 && most < static_cast<double>(info.extent[axis])) continue;
        if (!(std::max(-least, most) < VolumeInfo::max_side / 2.0))
            throw ArgumentError("it samples points that lie too far from the input for a border");
        first[axis] = static_cast<std::int64_t>(least);
        info.extent[axis] = static_cast<std::int64_t>(most - least) + 1;
        for (Affine& matrix : matrices) matrix[axis][3] -= least;
    }
    return rearrange(graph, input, {.first = first, .border = border}, std::move(info));
}

/// Picks among 64-bit values. The nearest voxel's two halves are found apart, which needs no codes.
Node picked_wide(Graph& graph, const Node& input, Resampling how, VolumeInfo output) {
    const PixelType type = input->info.type;
    if (how.interpolation == Interpolation::label) {
        const wide::Codes codes(graph, {input}, how.fill);
        how.fill = codes.fill();
        output.type = codes[0]->info.type;
        return codes.decoded(graph, resample(graph, codes[0], how, std::move(output)));
    }
    const std::uint64_t fill = wide::bits_of(how.fill, type);
    std::vector<Node> picked;
    for (const Expression& half : wide::halves_of(input)) {
        how.fill = static_cast<std::uint32_t>(fill >> 32 * picked.size());
        picked.push_back(resample(graph, voxelwise(graph, half, input, PixelType::uint32), how,
                                  with_values(output, PixelType::uint32)));
    }
    return voxelwise(graph, wide::of_halves(picked[0], picked[1], type), picked[0], type, output.content);
}

}  // namespace

bool samples_between_voxels(const Resampling& how, const Extent& input, const VolumeInfo& output) {
    return SamplePoints(how, input, output).spans_any();
}

Node resample(Graph& graph, const Node& input, const Resampling& how, VolumeInfo output) {
    output.validate();
    require_fill(how.border, how.fill, output.type, true);
    if (how.border != Border::constant) {
        Resampling within = how;
        const Node extended = with_border(graph, input, within, output.extent);
        return resample(graph, extended, within, std::move(output));
    }
    const VolumeInfo& info = input->info;
    Resampling simplest = how;
    if (how.interpolation == Interpolation::hardware && info.type != PixelType::uint8 &&
        info.type != PixelType::uint16 && info.type != PixelType::float32) {
        simplest.interpolation = Interpolation::linear;  // no sampler filters these
    }
    SamplePoints points(simplest, info.extent, output);
    if (info.type == output.type && !points.spans_any()) {
        if (const auto moves = points.as_rearrangement())
            return rearrange(graph, input, *moves, std::move(output));
        simplest.interpolation = Interpolation::nearest;
        points = SamplePoints(simplest, info.extent, output);
    }

    const Interpolation interpolation = simplest.interpolation;
    const bool blends = interpolation != Interpolation::nearest && interpolation != Interpolation::label;
    if (blends || (output.content == Content::mask && how.fill != 0 && how.fill != 1))
        output.content = Content::intensity;
    if (!blends && !is_native(info.type)) return picked_wide(graph, input, simplest, std::move(output));

    std::vector<Node> inputs{interpolation == Interpolation::cubic ? spline_of(graph, input, points) : input};
    if (how.displacement)
        inputs.insert(inputs.end(), how.displacement->components.begin(), how.displacement->components.end());
    return graph.map(resample_stage(points, interpolation), std::move(inputs), std::move(output));
}

}  // namespace volfilter::frameworks
