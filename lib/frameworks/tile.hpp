#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "volfilter/border.hpp"
#include "volfilter/extend/stage.hpp"

namespace volfilter::frameworks {

/// A kernel that includes <frameworks/tile.cl>.
struct TileKernel {
    std::string file;
    std::string options{};
    /// Operations for each voxel.
    double cost = 0;
    /// Whether it stages floats, and not keys of the input's width.
    bool in_floats = false;
    /// Its memory: so many times the staged tile, then so many slices of output rows with their halo along x,
    /// then so many single rows.
    std::int64_t buffers = 1;
    std::int64_t slices = 0;
    std::int64_t rows = 0;
    /// The staged bytes that suit a CPU's cache. A tile is larger if its halo would otherwise swamp it.
    std::int64_t cached_bytes = 64 << 10;
    /// How many voxels it is worth to have longer rows.
    std::int64_t row_overhead = 64;

    std::vector<std::byte> table{};
    std::int32_t entries = 0;
    /// The struct that those are, if they are one.
    std::vector<KernelStruct> structs{};
    std::uint32_t rank = 0;
    /// Given if it writes only 0 and 1.
    std::string mask_warning{};
    /// As `Stage::on_flags`, for one that writes floats and has flags of its own.
    std::function<void(std::uint32_t, Messages&)> on_flags{};
};

std::shared_ptr<MapStage> tile_stage(const VolumeInfo& input, const Extent& reach, Border border, double fill,
                                     TileKernel kernel);

}  // namespace volfilter::frameworks
