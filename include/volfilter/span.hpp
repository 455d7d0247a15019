#pragma once

#include <cstddef>
#include <type_traits>

#include "volfilter/pixel_type.hpp"
#include "volfilter/region.hpp"

#pragma GCC visibility push(default)
namespace volfilter {

/// A box of voxels in host memory that someone else owns. Voxels of a row are adjacent.
template <class Byte>
struct BasicVoxelSpan {
    Byte* data = nullptr;
    PixelType type = PixelType::uint8;
    Extent extent;
    std::size_t row_pitch = 0;    ///< bytes
    std::size_t slice_pitch = 0;  ///< bytes

    static BasicVoxelSpan packed(Byte* data, PixelType type, const Extent& extent) {
        const std::size_t row = size_of(type) * static_cast<std::size_t>(extent.x);
        return {data, type, extent, row, row * static_cast<std::size_t>(extent.y)};
    }

    std::size_t row_bytes() const { return size_of(type) * static_cast<std::size_t>(extent.x); }
    std::size_t voxel_bytes() const { return row_bytes() * static_cast<std::size_t>(extent.y * extent.z); }
    /// From the first voxel to the end of the last, gaps included.
    std::size_t covered_bytes() const { return offset(extent.y - 1, extent.z - 1) + row_bytes(); }
    bool is_packed() const { return covered_bytes() == voxel_bytes(); }

    Byte* row(std::int64_t y, std::int64_t z) const { return data + offset(y, z); }

    BasicVoxelSpan part(const Region& region) const {
        Byte* first =
            row(region.start.y, region.start.z) + static_cast<std::size_t>(region.start.x) * size_of(type);
        return {first, type, region.extent, row_pitch, slice_pitch};
    }

    template <class Other, class = std::enable_if_t<std::is_same_v<Other, const Byte>>>
    operator BasicVoxelSpan<Other>() const {
        return {data, type, extent, row_pitch, slice_pitch};
    }

private:
    std::size_t offset(std::int64_t y, std::int64_t z) const {
        return static_cast<std::size_t>(y) * row_pitch + static_cast<std::size_t>(z) * slice_pitch;
    }
};

using VoxelSpan = BasicVoxelSpan<std::byte>;
using ConstVoxelSpan = BasicVoxelSpan<const std::byte>;

/// Copies between spans of one type and extent, on several threads if they are large.
void copy_voxels(const ConstVoxelSpan& from, const VoxelSpan& to);

}  // namespace volfilter
#pragma GCC visibility pop
