#include "frameworks/stencil.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "core/tiling.hpp"

namespace volfilter::frameworks {

std::vector<std::byte> StencilStage::table() const {
    return stencil_.taps ? to_table(stencil_.taps()) : std::vector<std::byte>{};
}

Region StencilStage::needs(std::size_t /*input*/, const Region& output) const {
    Region region = with_halo(voxels_of(output), stencil_.reach, stencil_.border, stencil_.volume);
    region.start.y *= stencil_.input_fields;
    region.extent.y *= stencil_.input_fields;
    return region;
}

std::size_t StencilStage::scratch(const Target& target, const Extent& extent) const {
    // Rows touch most voxels when they begin with the last field of one.
    const Region most = voxels_of({{0, stencil_.output_fields - 1, 0}, extent});
    return work_for(target, most.extent).scratch_floats * sizeof(float);
}

std::optional<Extent> StencilStage::least_task(const Target& target) const {
    if (!target.uses_cpu_schedule() || !is_costly()) return std::nullopt;
    return Extent{16, stencil_.cpu_block.rows * stencil_.output_fields, stencil_.cpu_block.depth};
}

Region StencilStage::voxels_of(Region rows) const {
    const std::int64_t end = ceil_div(rows.end().y, stencil_.output_fields);
    rows.start.y /= stencil_.output_fields;
    rows.extent.y = end - rows.start.y;
    return rows;
}

StencilStage::Tile StencilStage::tile_of(const Extent& extent) const {
    const Extent staged = extent + stencil_.reach + stencil_.reach;
    const Int3 sides = to_int3(extent);
    const Int3 pitches = to_int3({staged.x, staged.x * staged.y, voxel_count(staged)});
    return {sides[0],
            sides[1],
            sides[2],
            pitches[0],
            pitches[1],
            pitches[2],
            voxel_count(staged) * stencil_.input_fields};
}

/// A group's blocks are stacked along y and z, in the way that has the least halo for the voxels it serves.
Extent StencilStage::gpu_tile(const Target& target) const {
    const auto [rows, depth] = stencil_.gpu_block;
    const auto staged_in_all = [&](const Extent& tile) {
        return static_cast<double>(tile_of(tile).worker_pitch) *
               static_cast<double>(Tiling{{{}, stencil_.volume}, tile}.size());
    };
    const std::int64_t blocks = group_rows(target);
    Extent best{group_width, blocks * rows, depth};
    for (std::int64_t layers = 2; layers <= blocks; layers *= 2) {
        const Extent tile{group_width, blocks / layers * rows, layers * depth};
        if (staged_in_all(tile) < staged_in_all(best)) best = tile;
    }
    return best;
}

StencilStage::Work StencilStage::work_for(const Target& target, const Extent& voxels) const {
    if (target.uses_cpu_schedule()) {
        // With a small halo this stays in the second-level cache. Rows end on a whole vector, of any width.
        const Extent block{16, stencil_.cpu_block.rows, stencil_.cpu_block.depth};
        const Tile tile =
            tile_of(is_costly() ? block
                                : Extent{std::min<std::int64_t>(round_up(voxels.x, block.x),
                                                                stencil_.input_fields == 1 ? 256 : 128),
                                         std::min<std::int64_t>(round_up(voxels.y, block.y), 16),
                                         std::min<std::int64_t>(round_up(voxels.z, block.z), 8)});
        const std::int64_t workers =
            is_costly() ? target.device.info().compute_units : cpu_workers(target, voxels);
        return {workers, tile, 0, static_cast<std::size_t>(workers * tile.worker_pitch)};
    }
    const Extent extent = gpu_tile(target);
    const std::int64_t tiles = Tiling{{{}, voxels}, extent}.size();
    Tile tile = tile_of(extent);
    const auto floats = static_cast<std::size_t>(tile.worker_pitch);
    if (floats * sizeof(float) <= usable_local_memory(target)) {
        tile.worker_pitch = 0;
        return {{tiles * group_width, group_rows(target)}, tile, floats, 0};
    }
    const std::int64_t workers = std::min<std::int64_t>(tiles, 4 * target.device.info().compute_units);
    return {{workers * group_width, group_rows(target)}, tile, 0, floats * workers};
}

Kernel StencilStage::kernel_for(const Launch& launch, const Work& work) const {
    const bool on_cpu = launch.target.uses_cpu_schedule();
    const Stencil::Block& block = on_cpu ? stencil_.cpu_block : stencil_.gpu_block;
    return built_in(
        launch, stencil_.file, "stencil",
        fmt::format("-DBLOCK_ROWS={} -DBLOCK_DEPTH={} -DINPUT_FIELDS={} -DOUTPUT_FIELDS={} {}{}", block.rows,
                    block.depth, stencil_.input_fields, stencil_.output_fields,
                    on_cpu || work.local_floats > 0 ? "" : "-DTILE_IN_SCRATCH ", stencil_.options));
}

}  // namespace volfilter::frameworks
