#include "filters/skeletons/separable.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "core/tiling.hpp"
#include "filters/skeletons/common.hpp"

namespace volfilter::skeletons {
namespace {

using AxisTaps = std::array<std::vector<float>, 3>;

/// The tiled GPU kernel is compiled for these radii, and pads the taps up to the next.
constexpr std::array<std::int64_t, 7> compiled_radii{0, 2, 4, 6, 8, 12, 16};
constexpr std::int64_t max_tiled_radius = compiled_radii.back();

std::int64_t radius_of(const std::vector<float>& taps) {
    return std::ssize(taps) / 2;
}

/// Adds up the taps that read the same voxel wherever the window stands.
std::vector<float> folded(const std::vector<double>& taps, std::int64_t side, Border border) {
    const std::int64_t radius = std::ssize(taps) / 2;
    std::int64_t reach = 0;
    for (std::int64_t offset = 1; offset <= radius; ++offset) {
        reach = std::max(reach, std::abs(fold_offset(offset, side, border)));
    }
    std::vector<double> sums(2 * reach + 1);
    for (std::int64_t offset = -radius; offset <= radius; ++offset) {
        sums[reach + fold_offset(offset, side, border)] += taps[radius + offset];
    }
    return {sums.begin(), sums.end()};
}

/// BLOCK in separable_cpu.cl, or a multiple of it.
std::int64_t block_of(const Target& target) {
    return 8 * std::clamp(target.device.info().vector_bytes / 4, 4, 16);
}

/// `Tile` in separable_cpu.cl. A worker's scratch holds a staged line, then x-filtered rows, then the ring.
struct CpuTile {
    std::int32_t width, height, depth;
    std::int32_t batch;
    std::int32_t row_pitch, slice_pitch;
    std::int64_t rows_offset, ring_offset, worker_pitch;

    /// The largest tile for launches of up to `extent`.
    CpuTile(const Target& target, const Extent& extent, const Extent& radius) {
        const std::int64_t block = block_of(target);
        constexpr std::int64_t cache_line =
            16;  // floats; added to pitches, so that rows spread over the cache
        constexpr std::int64_t ring_floats = 100 << 10;  // within a core's second-level cache
        batch = static_cast<std::int32_t>(radius.z == 0 ? 1 : std::min<std::int64_t>(4, extent.z));
        const std::int64_t slices = 2 * radius.z + batch;
        const std::int64_t area = ring_floats / (2 * radius.z + 4);
        // Tall tiles repeat less of the x pass; wide ones read memory in longer runs.
        const std::int64_t rows = std::clamp<std::int64_t>(4 * radius.y, 16, 128);
        const std::int64_t columns = std::clamp<std::int64_t>(area / rows / block * block, block, 512);
        width = static_cast<std::int32_t>(std::min(columns, round_up(extent.x, block)));
        height =
            static_cast<std::int32_t>(std::min(std::clamp<std::int64_t>(area / columns, 16, 128), extent.y));
        depth = static_cast<std::int32_t>(extent.z);
        row_pitch = static_cast<std::int32_t>(width + cache_line);
        slice_pitch = static_cast<std::int32_t>(row_pitch * height + cache_line);
        rows_offset = round_up(width + 2 * radius.x, cache_line);
        ring_offset = rows_offset + row_pitch * (height + 2 * radius.y);
        worker_pitch = ring_offset + slice_pitch * slices;
    }

    /// Shrinks the tile until `extent` gives every worker the same number of equal ones.
    void share_out(const Target& target, const Extent& extent, std::int64_t workers) {
        const std::int64_t block = block_of(target);
        const std::int64_t across = ceil_div(extent.x, width);
        width = static_cast<std::int32_t>(round_up(ceil_div(extent.x, across), block));
        std::int64_t down = ceil_div(extent.y, height);
        const std::int64_t layers =
            std::clamp<std::int64_t>(workers / (across * down), 1, ceil_div(extent.z, 16));
        const auto idle = [&] { return round_up(across * down * layers, workers) - across * down * layers; };
        while (down < extent.y && 10 * idle() > across * down * layers) ++down;
        height = static_cast<std::int32_t>(ceil_div(extent.y, down));
        depth = static_cast<std::int32_t>(ceil_div(extent.z, layers));
    }
};

class SeparableStage final : public MapStage {
public:
    SeparableStage(AxisTaps taps, Border border, double fill, const Extent& volume, std::string mask_warning)
        : taps_(std::move(taps)),
          radius_{radius_of(taps_[0]), radius_of(taps_[1]), radius_of(taps_[2])},
          border_(border),
          fill_(static_cast<float>(fill)),
          volume_(volume),
          mask_warning_(std::move(mask_warning)) {}

    double cost() const override { return 10 + 2.0 * static_cast<double>(radius_.x + radius_.y + radius_.z); }
    bool samples() const override { return true; }
    Region needs(std::size_t /*input*/, const Region& output) const override {
        return with_halo(output, radius_, border_, volume_);
    }

    std::size_t scratch(const Target& target, const Extent& extent) const override {
        if (!target.uses_cpu_schedule()) return 0;
        return sizeof(float) * CpuTile(target, extent, radius_).worker_pitch * cpu_workers(target, extent);
    }

    std::vector<std::byte> table() const override {
        std::vector<float> all;
        for (const std::vector<float>& axis : taps_) all.insert(all.end(), axis.begin(), axis.end());
        return to_table(all);
    }

    void run(const Launch& launch) const override {
        if (launch.target.uses_cpu_schedule()) return run_on_cpu(launch);
        for (int axis = 0; axis < 3; ++axis) {
            if (radius_[axis] > max_tiled_radius) return run_line(launch, axis);
        }
        run_tiled(launch);
    }

    void on_flags(std::uint32_t flags, Messages& messages) const override {
        constexpr std::uint32_t only_zeros_and_ones = 1;
        if (flags == only_zeros_and_ones && !mask_warning_.empty()) messages.warn(mask_warning_);
    }

private:
    template <class Taps, class Radius, class... Rest>
    void enqueue(const Launch& launch, const Kernel& kernel, const Grid& grid, const Taps& taps,
                 const Radius& radius, const Rest&... rest) const {
        const Brick& in = launch.inputs[0];
        kernel(grid, in.memory, in.shape, launch.output->memory, launch.output->shape,
               to_int3(launch.region.start), to_int3(launch.region.extent), taps, radius, border_, fill_,
               launch.flags, rest...);
    }

    void run_on_cpu(const Launch& launch) const {
        const std::int64_t workers = cpu_workers(launch.target, launch.region.extent);
        CpuTile tile(launch.target, launch.region.extent, radius_);
        tile.share_out(launch.target, launch.region.extent, workers);
        enqueue(launch, built_in(launch, "skeletons/separable_cpu.cl", "separable"), workers, launch.table,
                to_int3(radius_), launch.scratch, tile);
    }

    void run_tiled(const Launch& launch) const {
        struct {
            std::array<std::array<float, 2 * max_tiled_radius + 1>, 3> axis;
        } padded{};
        Extent most;
        for (int axis = 0; axis < 3; ++axis) {
            most[axis] = *std::lower_bound(compiled_radii.begin(), compiled_radii.end(), radius_[axis]);
            std::copy(taps_[axis].begin(), taps_[axis].end(),
                      padded.axis[axis].begin() + (most[axis] - radius_[axis]));
        }
        const Extent& extent = launch.region.extent;
        const std::int64_t rows = group_rows(launch.target);
        const std::int64_t across = ceil_div(extent.x, group_width);
        const std::int64_t down = ceil_div(extent.y, 4 * rows);
        // Each cut in z repeats a halo, so there are only as many as it takes to fill the device.
        const std::int64_t wanted =
            std::max<std::int64_t>(2 * launch.target.device.info().compute_units / (across * down), 1);
        const std::int64_t depth =
            std::max(ceil_div(extent.z, wanted), std::max<std::int64_t>(2 * most.z, 1));
        const std::string radii =
            fmt::format("-DRADIUS_X={} -DRADIUS_Y={} -DRADIUS_Z={}", most.x, most.y, most.z);
        enqueue(launch, built_in(launch, "skeletons/separable_tiled.cl", "separable", radii),
                {across * group_width, down * rows, ceil_div(extent.z, depth)}, padded, to_int3(radius_),
                depth);
    }

    void run_line(const Launch& launch, int axis) const {
        Extent items = launch.region.extent;
        items[axis] = ceil_div(items[axis], 8);
        enqueue(launch,
                built_in(launch, "skeletons/separable_line.cl", "separable", fmt::format("-DAXIS={}", axis)),
                Grid(items).rounded_up_to({group_width, group_rows(launch.target)}), launch.table,
                radius_[axis]);
    }

    AxisTaps taps_;
    Extent radius_;
    Border border_;
    float fill_;
    Extent volume_;
    std::string mask_warning_;
};

}  // namespace

Node separable(Graph& graph, const Node& input, const SeparableTaps& taps, Border border, double fill,
               const VolumeInfo& output) {
    // Neighbouring axes of small radius share a stage. The cut depends on nothing but the radii, so that it
    // is the same on every device.
    const AxisTaps identity{{{1}, {1}, {1}}};
    std::vector<AxisTaps> groups;
    bool last_is_small = false;
    for (int axis = 0; axis < 3; ++axis) {
        std::vector<float> own = folded(taps[axis], output.extent[axis], border);
        if (own == identity[axis]) continue;
        const bool small = radius_of(own) <= max_tiled_radius;
        if (!small || !last_is_small) groups.push_back(identity);
        groups.back()[axis] = std::move(own);
        last_is_small = small;
    }
    if (groups.empty()) groups.push_back(identity);

    Node node = input;
    for (AxisTaps& group : groups) {
        const bool last = &group == &groups.back();
        const char* warning =
            "smoothing left only 0 and 1, as it does of an integer mask; 'cast float32' first keeps the "
            "fractions";
        node = graph.map(std::make_shared<SeparableStage>(std::move(group), border, fill, output.extent,
                                                          last ? warning : ""),
                         {node}, last ? output : with_values(output, PixelType::float32));
    }
    return node;
}

}  // namespace volfilter::skeletons
