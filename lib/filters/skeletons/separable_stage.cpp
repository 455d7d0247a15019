#include "filters/skeletons/separable_stage.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "core/tiling.hpp"
#include "filters/skeletons/common.hpp"
#include "filters/skeletons/workers.hpp"

namespace volfilter::skeletons {
namespace {

/// The tiled GPU kernel is compiled for these radii, and pads the taps up to the next.
constexpr std::array<std::int64_t, 7> compiled_radii{0, 2, 4, 6, 8, 12, max_tiled_radius};

Extent radius_of(const SeparableTaps& taps) {
    return {std::ssize(taps[0]) / 2, std::ssize(taps[1]) / 2, std::ssize(taps[2]) / 2};
}

/// ALONG * LANES in separable.cl, or a multiple of it.
std::int64_t block_of(const Target& target) {
    return target.uses_cpu_schedule() ? 8 * std::clamp(target.device.info().vector_bytes / 4, 4, 16)
                                      : 2 * group_width;
}

/// `Tile` in separable.cl. A worker's scratch holds staged lines, each set's rows, then each term's ring.
struct RingTile {
    std::int32_t width, height, depth;
    std::int32_t lines;
    std::int32_t line_pitch, row_pitch;
    std::int64_t slice_pitch, set_pitch, term_pitch;
    std::int64_t rows_offset, ring_offset, worker_pitch;

    /// The largest tile for launches of up to `extent`.
    RingTile(const Target& target, const Extent& extent, const Extent& radius, const SeparableBank& bank) {
        const bool on_cpu = target.uses_cpu_schedule();
        const std::int64_t block = block_of(target);
        constexpr std::int64_t run = 4;
        constexpr std::int64_t ring_floats = 256 << 10;  // about a core's second-level cache
        const std::int64_t slices = 2 * radius.z + run;
        const std::int64_t area = on_cpu ? ring_floats / (slices * bank.terms) : 2048;
        // Tall tiles repeat less of the x pass; wide ones read memory in longer runs.
        const std::int64_t rows =
            std::clamp<std::int64_t>((on_cpu ? 5 : 4) * radius.y, on_cpu ? 16 : 32, 128);
        const std::int64_t columns = std::clamp<std::int64_t>(area / rows / block * block, block, 512);
        const std::int64_t most_rows = std::clamp<std::int64_t>(area / columns, rows / 2, 128) / run * run;
        width = static_cast<std::int32_t>(std::min(columns, round_up(extent.x, block)));
        height = static_cast<std::int32_t>(std::min(most_rows, round_up(extent.y, run)));
        depth = static_cast<std::int32_t>(extent.z);
        // A CPU stalls if it reads a line, at other offsets, just after it has written it.
        lines = static_cast<std::int32_t>(on_cpu ? 6 : height + 2 * radius.y);

        const std::int64_t stagger = on_cpu ? 16 : 0;  // a cache line, so that rows spread over the cache
        line_pitch = static_cast<std::int32_t>(round_up(width + 2 * radius.x, 32));
        row_pitch = static_cast<std::int32_t>(width + stagger);
        slice_pitch = std::int64_t{row_pitch} * height + stagger;
        set_pitch = row_pitch * (height + 2 * radius.y);
        term_pitch = slice_pitch * slices;
        rows_offset = std::int64_t{line_pitch} * lines;
        ring_offset = rows_offset + set_pitch * std::ssize(bank.sets);
        worker_pitch = ring_offset + term_pitch * bank.terms;
    }

    Workers workers(const Target& target, const Extent& extent) const {
        return {target, extent, {width, height, depth}, 16, worker_pitch * sizeof(float)};
    }
};

class SeparableStage final : public NeighbourhoodStage {
public:
    SeparableStage(SeparableBank bank, Border border, double fill, const Extent& volume,
                   std::string mask_warning)
        : NeighbourhoodStage(volume, radius_of(bank.sets[0]), border),
          bank_(std::move(bank)),
          fill_(static_cast<float>(fill)),
          mask_warning_(std::move(mask_warning)) {}

    double cost(const Target& /*target*/) const override {
        return bank_.terms * (10 + 2.0 * static_cast<double>(reach().x + reach().y + reach().z));
    }

    std::size_t scratch(const Target& target, const Extent& extent) const override {
        return uses_rings(target) ? RingTile(target, extent, reach(), bank_).workers(target, extent).scratch()
                                  : 0;
    }

    std::vector<std::byte> table() const override {
        std::vector<float> all;
        for (int axis = 0; axis < 3; ++axis) {
            for (const SeparableTaps& set : bank_.sets)
                all.insert(all.end(), set[axis].begin(), set[axis].end());
        }
        return to_table(all);
    }

    void run(const Launch& launch) const override {
        if (uses_rings(launch.target)) return run_rings(launch);
        for (int axis = 0; axis < 3; ++axis) {
            if (reach()[axis] > max_tiled_radius) return run_line(launch, axis);
        }
        run_tiled(launch);
    }

    void on_flags(std::uint32_t flags, Messages& messages) const override {
        if (flags == wrote_only_zeros_and_ones && !mask_warning_.empty()) messages.warn(mask_warning_);
    }

private:
    template <class Taps, class Radius, class... Rest>
    void enqueue(const Launch& launch, const Kernel& kernel, const Grid& grid, const Taps& taps,
                 const Radius& radius, const Rest&... rest) const {
        const Brick& in = launch.inputs[0];
        kernel(grid, in.memory, in.shape, launch.output->memory, launch.output->shape,
               to_int3(launch.region.start), to_int3(launch.region.extent), taps, radius, border(), fill_,
               launch.flags, rest...);
    }

    bool uses_rings(const Target& target) const {
        return target.uses_cpu_schedule() || bank_.file != plain_separable_file;
    }

    void run_rings(const Launch& launch) const {
        RingTile tile(launch.target, launch.region.extent, reach(), bank_);
        const Workers workers = tile.workers(launch.target, launch.region.extent);
        const Extent even = workers.even_tile(block_of(launch.target));
        tile.width = static_cast<std::int32_t>(even.x);
        tile.height = static_cast<std::int32_t>(round_up(even.y, 4));
        tile.depth = static_cast<std::int32_t>(even.z);
        enqueue(launch, built_in(launch, bank_.file, "separable"), workers.grid(), launch.table,
                to_int3(reach()), launch.scratch, tile, bank_.parameters(launch.channel));
    }

    void run_tiled(const Launch& launch) const {
        struct {
            std::array<std::array<float, 2 * max_tiled_radius + 1>, 3> axis;
        } padded{};
        Extent most;
        for (int axis = 0; axis < 3; ++axis) {
            most[axis] = *std::lower_bound(compiled_radii.begin(), compiled_radii.end(), reach()[axis]);
            std::copy(bank_.sets[0][axis].begin(), bank_.sets[0][axis].end(),
                      padded.axis[axis].begin() + (most[axis] - reach()[axis]));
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
                {across * group_width, down * rows, ceil_div(extent.z, depth)}, padded, to_int3(reach()),
                depth);
    }

    void run_line(const Launch& launch, int axis) const {
        Extent items = launch.region.extent;
        items[axis] = ceil_div(items[axis], 8);
        enqueue(launch,
                built_in(launch, "skeletons/separable_line.cl", "separable", fmt::format("-DAXIS={}", axis)),
                Grid(items).rounded_up_to({group_width, group_rows(launch.target)}), launch.table,
                reach()[axis]);
    }

    SeparableBank bank_;
    float fill_;
    std::string mask_warning_;
};

}  // namespace

std::shared_ptr<MapStage> separable_stage(SeparableBank bank, Border border, double fill,
                                          const Extent& volume, std::string mask_warning) {
    return std::make_shared<SeparableStage>(std::move(bank), border, fill, volume, std::move(mask_warning));
}

}  // namespace volfilter::skeletons
