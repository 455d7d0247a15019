#pragma once

#include "volfilter/border.hpp"
#include "volfilter/extend/graph.hpp"

namespace volfilter::frameworks {

/// For each axis of the output, the line of the input that it runs along.
struct Rearrangement {
    /// The input's position for the output's position 0.
    Index first{};
    Vec3<int> direction{1, 1, 1};  ///< 1 or -1
    Vec3<int> axis{0, 1, 2};
    Border border = Border::constant;
    double fill = 0;
};

/// Moves whole voxels. The output has the input's type or, if that is native, float32.
Node rearrange(Graph& graph, const Node& input, const Rearrangement& how, VolumeInfo output);

/// The bits of a voxel of `type`, as resampling kernels take their fill.
std::int32_t fill_bits(double fill, PixelType type);

/// The work-items of a resampling kernel: one for each tile, or one for each column of a tile's depth.
Grid tile_grid(const Launch& launch, const Extent& tile);

/// The tile of the GPU's schedule: a work-item's column.
inline constexpr Extent column_tile{1, 1, 8};

}  // namespace volfilter::frameworks
