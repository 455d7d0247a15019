#include "volfilter/filters/distance.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "core/affine.hpp"
#include "core/metric.hpp"
#include "core/tiling.hpp"
#include "filters/distance/nearest.hpp"
#include "frameworks/words.hpp"
#include "volfilter/extend/voxelwise.hpp"

namespace volfilter {
namespace {

constexpr std::int64_t strip_width = 32;
/// The uint32 voxels that hold an `Edges` of edges.cl.
constexpr std::int64_t record_width = 4;

/// Gives a volume of the records of edges.cl.
class EdgeStage final : public MapStage {
public:
    explicit EdgeStage(std::int64_t width) : width_(width) {}

    Extent grain() const override { return {record_width * ceil_div(width_, strip_width), 1, 1}; }
    Region needs(std::size_t /*input*/, const Region& output) const override {
        return {{0, output.start.y, output.start.z}, {width_, output.extent.y, output.extent.z}};
    }

    void rehearse(const Launch& launch) const override { run(launch); }
    void run(const Launch& launch) const override {
        const Brick& in = launch.inputs.front();
        const Brick& out = *launch.output;
        const Region rows = needs(0, launch.region);
        const Grid grid = frameworks::word_grid(launch.target, rows.extent);
        frameworks::mask_kernel(launch, "distance/find_edges.cl", "mark_edges", in.type)(
            grid, in.memory, in.shape, out.memory, out.shape, to_int3(rows.start), to_int3(rows.extent),
            frameworks::magnitude_bits(in.type));
        frameworks::mask_kernel(launch, "distance/find_edges.cl", "link_edges", in.type)(
            grid, out.memory, out.shape, to_int3(rows.start), to_int3(rows.extent));
    }

private:
    std::int64_t width_;
};

/// `Sweep` in lines.cl.
struct Sweep {
    float row_weight;
    float weight;
    float sign;
    float scale;
};

/// The sweep along y, from the records, or that along z.
class SweepStage final : public MapStage {
public:
    SweepStage(const Extent& volume, int axis, const Sweep& sweep, bool is_signed)
        : volume_(volume), axis_(axis), sweep_(sweep), is_signed_(is_signed) {}

    double cost(const Target& /*target*/) const override { return is_signed_ ? 160 : 80; }
    Extent grain() const override {
        Extent strip{std::min(strip_width, volume_.x), 1, 1};
        strip[axis_] = volume_[axis_];
        return strip;
    }
    Region needs(std::size_t /*input*/, const Region& output) const override {
        Region region = output;
        if (axis_ == 1) {
            region.start.x = output.start.x / strip_width * record_width;
            region.extent.x = ceil_div(output.extent.x, strip_width) * record_width;
        }
        return region;
    }
    std::size_t scratch(const Target& target, const Extent& extent) const override {
        const std::int64_t spans = target.uses_cpu_schedule() ? 0 : 2 * strip_width * strips(extent);
        return sizeof(float) * (spans + workers(target, extent) * floats_each(target));
    }

    void rehearse(const Launch& launch) const override { run(launch); }
    void run(const Launch& launch) const override {
        run_for(1, launch);
        if (is_signed_) run_for(-1, launch);
    }

private:
    std::int64_t strips(const Extent& extent) const {
        return ceil_div(extent.x, strip_width) * extent[3 - axis_];
    }

    /// The scratch of a worker: on a CPU a staged strip, its results and one stack; on a GPU a strip's
    /// stacks.
    std::int64_t floats_each(const Target& target) const {
        constexpr std::int64_t margins = 64;
        const std::int64_t length = volume_[axis_];
        if (!target.uses_cpu_schedule()) return 2 * strip_width * length;
        return strip_width * (2 * length + margins) + round_up(2 * length, strip_width);
    }

    std::int64_t workers(const Target& target, const Extent& extent) const {
        if (target.uses_cpu_schedule())
            return std::min(frameworks::cpu_workers(target, extent), ceil_div(strips(extent), 4));
        constexpr std::int64_t most_floats = 1 << 26;
        return std::min(strips(extent), ceil_div(most_floats, floats_each(target)));
    }

    void run_for(float sign, const Launch& launch) const {
        const Target& target = launch.target;
        const Brick& in = launch.inputs.front();
        const Brick& out = *launch.output;
        const Extent& extent = launch.region.extent;
        Sweep sweep = sweep_;
        sweep.sign = sign;
        // With its halo, a segment takes 24 KiB of local memory, or else 12.
        const char* segment =
            frameworks::usable_local_memory(target) >= 30 << 10 ? "-DSEGMENT=128" : "-DSEGMENT=32";
        const auto enqueue = [&](const char* file, const char* name, const Grid& grid, const auto&... more) {
            frameworks::built_in(launch, file, name, segment, {kernel_struct<Sweep>("Sweep")})(
                grid, in.memory, in.shape, out.memory, out.shape, to_int3(launch.region.start),
                to_int3(extent), sweep, launch.scratch, more...);
        };
        const std::int64_t count = workers(target, extent);
        if (target.uses_cpu_schedule()) {
            enqueue("distance/distance_cpu.cl", "sweep_strips", count, floats_each(target));
            return;
        }
        enqueue("distance/distance_gpu.cl", "search_strips",
                Grid(strip_width * strips(extent), frameworks::group_rows(target)));
        enqueue("distance/distance_gpu.cl", "sweep_far",
                round_up(strip_width * count, frameworks::worker_size(target)), count);
    }

    Extent volume_;
    int axis_;
    Sweep sweep_;
    bool is_signed_;
};

Node offsets_to_nearest(Graph& graph, const Node& input, const Distance& how, Unit unit) {
    const VolumeInfo& info = input->info;
    if (info.channels > 1) {
        throw ArgumentError(fmt::format(
            "--nearest gives a channel for each component, so it takes one channel and not {}; pick one with "
            "--channel",
            info.channels));
    }
    const bool in_indices = how.unit == Unit::vox;
    const Vec3<double> per_unit = Length({1, 1, 1}, unit).in_voxels(info.geometry);
    const double millimetres = unit == Unit::vox ? 1 : Length({1, 1, 1}, unit).in_millimetres().x;
    Affine matrix = in_indices ? Geometry{}.affine : flip_lps(info.geometry.affine);
    for (auto& row : matrix) {
        for (double& value : row) value /= millimetres;
    }
    const auto to = [&](nearest::Sites sites) {
        return nearest::offsets(graph, input, sites, {1 / per_unit.x, 1 / per_unit.y, 1 / per_unit.z},
                                matrix);
    };
    Node offsets = to(nearest::Sites::zeros);
    if (how.is_signed) {
        const frameworks::Expression outside = to(nearest::Sites::non_zeros);
        offsets = frameworks::voxelwise(graph, outside + offsets, offsets, PixelType::float32);
    }
    VolumeInfo described = offsets->info;
    described.content = in_indices ? Content::intensity : Content::vectors;
    if (in_indices) described.meaning.channel_names = {"x", "y", "z"};
    return graph.described_as(offsets, described);
}

}  // namespace

void Distance::declare(Declaration<Distance>& step) {
    step.name = "distance";
    step.family = "Segmentation";
    step.summary = "Each non-zero voxel's distance to the nearest zero";
    step.definition =
        "As scipy.ndimage.distance_transform_edt with the volume's spacing: Euclidean, from centre to "
        "centre, at any distance. Gives float32, within 1e-6 of each value, and infinity where there is no "
        "zero. Nothing beyond the border counts. A sheared grid is refused, unless the unit is vox. "
        "With --nearest it gives the offset to that zero, as three channels: vectors in LPS or, with --unit "
        "vox, "
        "steps along x, y and z. Of zeros that are equally near, the first in x-fastest order wins.";
    step.effect = {Effect::Values::computed, Effect::Anatomy::stays};
    step.wide = WideInput::zero_or_not;
    step.example = "threshold 60 distance";
    step.option("signed", &Distance::is_signed,
                "Also give each zero minus its distance to the nearest non-zero voxel");
    step.option("unit", &Distance::unit, "Of the result; default mm, or vox where there is no spacing");
    step.option("nearest", &Distance::nearest, "Gives the offset to that voxel, as vectors");
}

Node Distance::lower(Graph& graph, const Node& input) const {
    const VolumeInfo& info = input->info;
    const Extent& extent = info.extent;
    const Unit own_unit = unit.value_or(default_unit(info.geometry));
    if (own_unit != Unit::vox)
        require_right_angles({info.geometry, extent}, "a distance in the world, unlike one with --unit vox,");
    if (nearest) return offsets_to_nearest(graph, input, *this, own_unit);

    // In steps of the finest axis, the squares of an isotropic volume are whole numbers, and so exact.
    const Vec3<double> per_unit = Length({1, 1, 1}, own_unit).in_voxels(info.geometry);
    double finest = voxel_count(extent) == 1 ? 1 : 0;
    for (int axis = 0; axis < 3; ++axis) finest = std::max(finest, extent[axis] > 1 ? per_unit[axis] : 0);
    const auto weight = [&](int axis) {
        return extent[axis] > 1 ? static_cast<float>(std::pow(finest / per_unit[axis], 2)) : 1;
    };
    if (!(std::max({weight(0), weight(1), weight(2)}) <= 1e18F))
        throw VolumeError("distance: the spacing of one axis is over 10^9 times that of another");

    const auto edges = std::make_shared<EdgeStage>(extent.x);
    VolumeInfo records = frameworks::with_values(info, PixelType::uint32);
    records.extent.x = edges->grain().x;
    Node node = graph.map(edges, {input}, records);
    const int last_axis = extent.z > 1 ? 2 : 1;
    for (int axis = 1; axis <= last_axis; ++axis) {
        const Sweep sweep{weight(0), weight(axis), 1, axis == last_axis ? static_cast<float>(1 / finest) : 0};
        node = graph.map(std::make_shared<SweepStage>(extent, axis, sweep, is_signed), {node},
                         frameworks::with_values(info, PixelType::float32));
    }
    return node;
}

}  // namespace volfilter
