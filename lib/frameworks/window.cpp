#include "frameworks/window.hpp"

#include <algorithm>
#include <bit>
#include <map>

#include "core/tiling.hpp"
#include "volfilter/extend/common.hpp"

namespace volfilter::frameworks {
namespace {

constexpr std::int64_t row_multiple = 4;

/// `Tile` in window.cl.
struct Tile {
    std::int32_t width, height, depth;
    std::int32_t row_pitch;
    std::int64_t slice_pitch, worker_pitch;

    Tile(const Extent& tile, const Extent& reach)
        : width(static_cast<std::int32_t>(tile.x)),
          height(static_cast<std::int32_t>(tile.y)),
          depth(static_cast<std::int32_t>(tile.z)),
          row_pitch(static_cast<std::int32_t>(tile.x + 2 * reach.x)),
          slice_pitch(row_pitch * (tile.y + 2 * reach.y)),
          worker_pitch(slice_pitch * (tile.z + 2 * reach.z)) {}

    std::int64_t count_in(const Extent& extent) const {
        return Tiling{{{}, extent}, {width, height, depth}}.size();
    }
};

class WindowStage final : public NeighbourhoodStage {
public:
    WindowStage(Window window, double fill, WindowKernel kernel, const VolumeInfo& input)
        : NeighbourhoodStage(input.extent, window.reach, window.border),
          window_(std::move(window)),
          fill_(fill),
          kernel_(std::move(kernel)),
          type_(input.type) {}

    /// A vector holds more of a narrow type. A GPU's work-group takes long to stage a tile.
    double cost(const Target& target) const override {
        return 4 + (kernel_.comparisons / 4 + (target.uses_cpu_schedule() ? 0 : 160)) *
                       static_cast<double>(size_of(type_));
    }
    bool writes_textures() const override { return true; }
    bool raises_flags() const override { return false; }
    std::vector<std::byte> table() const override { return to_table(window_.runs); }

    std::size_t scratch(const Target& target, const Extent& extent) const override {
        if (target.uses_cpu_schedule()) return bytes_of(cpu_tile(extent)) * cpu_workers(target, extent);
        return fits_local_memory(target) ? 0 : bytes_of(gpu_tile(target)) * gpu_workers(target, extent);
    }

    void rehearse(const Launch& launch) const override { run(launch); }
    void run(const Launch& launch) const override {
        const Target& target = launch.target;
        const Extent& extent = launch.region.extent;
        if (target.uses_cpu_schedule()) {
            const std::int64_t workers = cpu_workers(target, extent);
            return enqueue(launch, "", workers, shared_out(cpu_tile(extent), extent, workers),
                           launch.scratch);
        }
        Tile tile = gpu_tile(target);
        const std::int64_t rows = group_rows(target);
        if (!fits_local_memory(target)) {
            return enqueue(launch, " -DTILE_IN_SCRATCH", {gpu_workers(target, extent) * group_width, rows},
                           tile, launch.scratch);
        }
        const std::size_t bytes = bytes_of(tile);
        tile.worker_pitch = 0;  // local memory is each group's own
        enqueue(launch, "", {tile.count_in(extent) * group_width, rows}, tile,
                local_memory<std::byte>(bytes));
    }

private:
    std::size_t bytes_of(const Tile& tile) const { return tile.worker_pitch * size_of(type_); }

    /// The largest for launches of up to `extent`. Rows end on a whole vector, of any width.
    Tile cpu_tile(const Extent& extent) const {
        const std::int64_t lanes = 64 / static_cast<std::int64_t>(size_of(type_));
        const Extent tile{std::min(round_up(extent.x, lanes), 8 * lanes),
                          std::min<std::int64_t>(round_up(extent.y, row_multiple), 64),
                          std::min<std::int64_t>(extent.z, std::max<std::int64_t>(8, 2 * window_.reach.z))};
        return {tile, window_.reach};
    }

    /// Smaller tiles in the same memory, until each worker has several.
    static Tile shared_out(Tile tile, const Extent& extent, std::int64_t workers) {
        tile.width = static_cast<std::int32_t>(std::min<std::int64_t>(
            tile.width, round_up(ceil_div(extent.x, ceil_div(extent.x, tile.width)), 64)));
        tile.height = static_cast<std::int32_t>(
            round_up(ceil_div(extent.y, ceil_div(extent.y, tile.height)), row_multiple));
        while (tile.count_in(extent) < 8 * workers && workers > 1 &&
               (tile.depth > 1 || tile.height > row_multiple)) {
            if (tile.depth > 1) {
                tile.depth = (tile.depth + 1) / 2;
            } else {
                tile.height = static_cast<std::int32_t>(round_up(tile.height / 2, row_multiple));
            }
        }
        return tile;
    }

    /// Each work-item has a column, as long as local memory allows. Thin volumes get flat tiles.
    Tile gpu_tile(const Target& target) const {
        const std::int64_t rows = group_rows(target);
        const auto depth =
            std::min<std::int64_t>(rows, std::bit_floor(static_cast<std::uint64_t>(volume().z)));
        for (std::int64_t column = 4 * row_multiple;; column /= 2) {
            const Tile tile({group_width, column * rows / depth, depth}, window_.reach);
            if (column == row_multiple || 2 * bytes_of(tile) <= usable_local_memory(target)) return tile;
        }
    }

    bool fits_local_memory(const Target& target) const {
        return bytes_of(gpu_tile(target)) <= usable_local_memory(target);
    }
    std::int64_t gpu_workers(const Target& target, const Extent& extent) const {
        return std::min<std::int64_t>(gpu_tile(target).count_in(extent),
                                      4 * target.device.info().compute_units);
    }

    template <class Scratch>
    void enqueue(const Launch& launch, const char* options, const Grid& grid, const Tile& tile,
                 const Scratch& scratch) const {
        const Kernel kernel = built_in(launch, kernel_.file, "window", kernel_.options + options,
                                       {kernel_struct<Tile>("Tile"), kernel_struct<Window::Run>("Run")});
        const Brick& in = launch.inputs[0];
        visit_type(type_, [&]<class T>(T) {
            kernel(grid, in.memory, in.shape, launch.output->memory, launch.output->shape,
                   to_int3(launch.region.start), to_int3(launch.region.extent), to_int3(window_.reach),
                   window_.border, static_cast<T>(fill_), launch.table, window_.runs.size(), kernel_.rank,
                   tile, scratch);
        });
    }

    Window window_;
    double fill_;
    WindowKernel kernel_;
    PixelType type_;
};

}  // namespace

Window::Window(const Footprint& footprint, Border border, const Extent& volume)
    : border(border), leans(footprint.leans()) {
    const Extent full = footprint.reach(max_radius, volume);
    std::map<std::array<std::int64_t, 4>, std::uint32_t> repeats;  // by z, y, and the last and first x
    for (std::int64_t z = -full.z; z <= full.z; ++z) {
        for (std::int64_t y = -full.y; y <= full.y; ++y) {
            const auto [first, last] = footprint.row(y, z, full.x);
            is_even_box = is_even_box && first == -full.x && last == full.x;
            if (first <= last)
                ++repeats[{fold_offset(z, volume.z, border), fold_offset(y, volume.y, border), last, first}];
        }
    }

    std::vector<std::pair<std::array<std::int64_t, 4>, std::uint32_t>> rows(repeats.begin(), repeats.end());
    std::stable_sort(rows.begin(), rows.end(),
                     [](const auto& a, const auto& b) { return a.second < b.second; });
    const auto overlap = [](const auto& a, const auto& b) {
        return a.first[0] == b.first[0] && a.first[1] == b.first[1];
    };
    const bool even = rows.front().second == rows.back().second &&
                      std::adjacent_find(rows.begin(), rows.end(), overlap) == rows.end();
    weight = even ? rows.front().second : 0;
    is_even_box = is_even_box && weight > 0;

    constexpr std::int64_t batch_voxels = 255;
    std::int64_t in_batch = 0;
    for (const auto& [row, times] : rows) {
        const auto [z, y, last, first] = row;
        const Int3 start = to_int3({first, y, z});
        whole_rows.push_back({start[1], start[2], start[0], static_cast<std::int32_t>(last)});
        reach = {std::max({reach.x, -first, last}), std::max(reach.y, std::abs(y)),
                 std::max(reach.z, std::abs(z))};
        for (std::int64_t x = first; x <= last; x += batch_voxels) {
            const std::int64_t length = std::min(last + 1 - x, batch_voxels);
            const bool joins =
                !runs.empty() && runs.back().batch_weight == times && in_batch + length <= batch_voxels;
            if (joins) runs.back().batch_weight = 0;
            in_batch = (joins ? in_batch : 0) + length;
            runs.push_back(
                {static_cast<std::int32_t>(x), start[1], start[2], static_cast<std::int32_t>(length), times});
            listed += length;
            size += length * times;
        }
    }
    // A ball that leans can pass between the neighbours that its bounds hold. This refuses it.
    if (size == 1) reach_of(footprint.radius, max_radius, volume);
}

std::shared_ptr<MapStage> window_stage(const VolumeInfo& input, Window window, double fill,
                                       WindowKernel kernel) {
    return std::make_shared<WindowStage>(std::move(window), fill, std::move(kernel), input);
}

}  // namespace volfilter::frameworks
