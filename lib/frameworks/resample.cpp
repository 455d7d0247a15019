#include "frameworks/resample.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>

#include "frameworks/common.hpp"
#include "frameworks/resample_points.hpp"
#include "frameworks/separable.hpp"

namespace volfilter::frameworks {
namespace {

class ResampleStage final : public MapStage {
public:
    ResampleStage(const SamplePoints& points, Interpolation interpolation)
        : points_(points), interpolation_(interpolation) {}

    double cost(const Target& /*target*/) const override {
        constexpr std::array<double, 5> by_interpolation{100, 50, 700, 250, 60};
        return by_interpolation.at(static_cast<std::size_t>(interpolation_)) / (goes_by_rows() ? 3 : 1);
    }
    bool samples() const override { return true; }
    bool needs_textures() const override { return interpolation_ == Interpolation::hardware; }
    bool writes_textures() const override { return true; }
    Region needs(std::size_t input, const Region& output) const override {
        return input == 0 ? points_.needs(output) : output;
    }

    void run(const Launch& launch) const override {
        if (!launch.target.uses_cpu_schedule() || needs_textures())
            return enqueue(launch, "frameworks/resample.cl", {1, 1, column_depth});
        if (!goes_by_rows() && goes_by_slices(launch)) {
            return enqueue(launch, "frameworks/resample_slices.cl", {column_side, column_side, 64});
        }
        if (!goes_by_rows()) return enqueue(launch, "frameworks/resample.cl", {tile_width, 16, 8});
        const double fitting = (most_inputs - 4) / std::max(points_.row_step(), 1.0);
        enqueue(launch, "frameworks/resample_aligned.cl",
                {std::min(tile_width, static_cast<std::int64_t>(fitting)), 64, 4});
    }

private:
    /// The most voxels in a row of a CPU's tile, and in the part of an input row that it blends.
    static constexpr std::int64_t tile_width = 512;
    static constexpr std::int64_t most_inputs = 2048;

    /// The side of a CPU's column of slices, and of the part of the input that it may read.
    static constexpr std::int64_t column_side = 32;
    static constexpr std::int64_t footprint = 48;

    /// The voxels of a GPU's work-item, which share the work of finding the first point.
    static constexpr std::int64_t column_depth = 16;

    /// Blending whole rows is wasted where few of their voxels are sampled.
    bool goes_by_rows() const {
        return points_.is_aligned() && points_.row_step() <= 8 &&
               (interpolation_ == Interpolation::linear || interpolation_ == Interpolation::nearest);
    }

    /// It reads whole vectors along x, and wastes the lanes that have no slice.
    bool goes_by_slices(const Launch& launch) const {
        return interpolation_ == Interpolation::linear && points_.keeps_slices() && points_.spans(0) &&
               points_.spans(1) && (column_side - 1) * points_.diagonal_step() + 3 <= footprint &&
               launch.inputs[0].shape.extent[0] >= 16 && launch.region.extent.z >= 6;
    }

    void enqueue(const Launch& launch, std::string_view file, const Extent& tile) const {
        constexpr std::array macros{"LINEAR", "NEAREST", "CUBIC", "LABEL", "LINEAR -DHARDWARE"};
        const std::vector<Brick>& in = launch.inputs;
        const bool displaced = in.size() > 1;
        const bool is_long = in[0].shape.slice_pitch * in[0].shape.extent[2] >= std::int64_t{1} << 31;
        const Kernel kernel = built_in(
            launch, file, "resample",
            fmt::format("-D{} -DTILE_WIDTH={} -DMOST_INPUTS={} -DCOLUMN={} -DSIDE={} -DFOOTPRINT={}{}{}",
                        macros.at(static_cast<std::size_t>(interpolation_)), tile_width, most_inputs,
                        column_depth, column_side, footprint, displaced ? " -DDISPLACED" : "",
                        is_long ? " -DLONG_OFFSETS" : ""));
        const auto with = [&](const auto&... fields) {
            kernel(tile_grid(launch, tile), in[0].memory, in[0].shape, launch.output->memory,
                   launch.output->shape, to_int3(launch.region.start), to_int3(launch.region.extent),
                   to_int3(tile), points_.argument(), fields...);
        };
        if (!displaced) return with();
        with(in[1].memory, in[1].shape, in[2].memory, in[2].shape, in[3].memory, in[3].shape);
    }

    SamplePoints points_;
    Interpolation interpolation_;
};

/// The inverse of sampling a cubic B-spline. Its taps fall by a factor of 3.7 each, so what is cut off is
/// below a float's precision; unlike the recursive form, it gives the same bits in any brick.
std::vector<double> spline_prefilter() {
    constexpr int radius = 12;
    std::vector<double> taps;
    for (int i = -radius; i <= radius; ++i) taps.push_back(std::pow(std::numbers::sqrt3 - 2, std::abs(i)));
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

}  // namespace

Node resample(Graph& graph, const Node& input, const Resampling& how, VolumeInfo output) {
    output.validate();
    require_fill(Border::constant, how.fill, output.type, true);
    const VolumeInfo& info = input->info;
    Resampling simplest = how;
    if (how.interpolation == Interpolation::hardware && info.type != PixelType::uint8 &&
        info.type != PixelType::uint16 && info.type != PixelType::float32) {
        simplest.interpolation = Interpolation::linear;  // no sampler filters these
    }
    SamplePoints points(simplest, info.extent, output);
    if (info.type == output.type && !points.spans(0) && !points.spans(1) && !points.spans(2)) {
        if (const auto moves = points.as_rearrangement())
            return rearrange(graph, input, *moves, std::move(output));
        simplest.interpolation = Interpolation::nearest;
        points = SamplePoints(simplest, info.extent, output);
    }

    const Interpolation interpolation = simplest.interpolation;
    const bool blends = interpolation != Interpolation::nearest && interpolation != Interpolation::label;
    if (blends && output.content == Content::labels) {
        graph.messages().warn(
            "interpolating labels gives values that are no labels; use --interpolation label");
    }
    if (blends || (output.content == Content::mask && how.fill != 0 && how.fill != 1))
        output.content = Content::intensity;

    std::vector<Node> inputs{interpolation == Interpolation::cubic ? spline_of(graph, input, points) : input};
    if (how.displacement)
        inputs.insert(inputs.end(), how.displacement->components.begin(), how.displacement->components.end());
    return graph.map(std::make_shared<ResampleStage>(points, interpolation), std::move(inputs),
                     std::move(output));
}

}  // namespace volfilter::frameworks
