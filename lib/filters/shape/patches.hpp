#pragma once

#include "core/tiling.hpp"
#include "filters/shape/record_reduction.hpp"

namespace volfilter::shape {

/// The cells along each side of a tile; see kernels/shape/cells.cl. Its first voxel is the one before its
/// first cell's number.
inline constexpr std::int64_t tile_side = 7;

/// The first cell of a patch's tile. A place has the bits of the tile's x, y and z in turn, so that sorting
/// keeps neighbours together. Its top bit is the input that the patch is from.
inline Index origin_of(std::uint64_t place) {
    const auto gathered = [](std::uint64_t bits) {
        bits &= 0x1249249249249249;
        bits = (bits | bits >> 2) & 0x10c30c30c30c30c3;
        bits = (bits | bits >> 4) & 0x100f00f00f00f00f;
        bits = (bits | bits >> 8) & 0x1f0000ff0000ff;
        bits = (bits | bits >> 16) & 0x1f00000000ffff;
        return static_cast<std::int64_t>((bits | bits >> 32) & 0x1fffff) * tile_side;
    };
    return {gathered(place), gathered(place >> 1), gathered(place >> 2)};
}

/// Gathers the patches of each of its inputs, with a kernel that includes <shape/patches.cl>. A launch has
/// the tiles that begin within it, so the patches are the same however the volume is cut.
template <class Patch>
class PatchReduction : public RecordReduction<Patch> {
public:
    /// Along the axes that are `flat`, the volume goes on as it is, and not with zeros.
    PatchReduction(Graph& graph, const VolumeInfo& first, std::size_t shares, std::string file,
                   const Int3& flat)
        : RecordReduction<Patch>(graph, first, shares),
          volume_(first.extent),
          file_(std::move(file)),
          flat_(flat) {
        if (std::max({volume_.x, volume_.y, volume_.z}) >= tile_side << 21)
            throw VolumeError("surfaces are measured in volumes of at most 14680063 voxels along an axis");
    }

    Region needs(std::size_t /*input*/, const Region& output) const override {
        const Region around{output.start - Index{1, 1, 1},
                            output.extent + Extent{tile_side, tile_side, tile_side}};
        return intersection(around, {{}, volume_});
    }

    void rehearse(const Launch& launch) const override {
        for (const Brick& input : launch.inputs) kernel_of(launch, input);
    }
    Reduction::Partial run(const Launch& launch) const override {
        Region tiles;
        for (int axis = 0; axis < 3; ++axis) {
            // There is one cell more than there are voxels.
            const std::int64_t end = launch.region.end()[axis];
            tiles.start[axis] = ceil_div(launch.region.start[axis], tile_side);
            tiles.extent[axis] =
                ceil_div(end == volume_[axis] ? end + 1 : end, tile_side) - tiles.start[axis];
        }
        const bool on_cpu = launch.target.uses_cpu_schedule();
        const std::int32_t each = on_cpu ? 256 : 1;
        for (std::size_t side = 0; side < launch.inputs.size(); ++side) {
            const Brick& in = launch.inputs[side];
            const Kernel find = kernel_of(launch, in);
            this->gather(launch, voxel_count(tiles.extent), [&](auto first, auto count, auto capacity) {
                return find(round_up(ceil_div(count, each), on_cpu ? 1 : frameworks::group_width), in.memory,
                            in.shape, to_int3(tiles.start), to_int3(tiles.extent), flat_,
                            static_cast<std::int32_t>(side), first, count, each, capacity, launch.table,
                            launch.scratch);
            });
        }
        return {};
    }

private:
    Kernel kernel_of(const Launch& launch, const Brick& input) const {
        return frameworks::built_in(launch.with({input}, nullptr), file_, "find_patches", "",
                                    {kernel_struct<Patch>("Record")});
    }

    Extent volume_;
    std::string file_;
    Int3 flat_;
};

}  // namespace volfilter::shape
