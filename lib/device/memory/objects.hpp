#pragma once

#include "core/tiling.hpp"
#include "device/memory/memory_state.hpp"

/// Making OpenCL buffers and images.
namespace volfilter::detail {

std::shared_ptr<MemoryState> make_buffer(const Device& device, cl_mem_flags flags, std::size_t bytes,
                                         const void* host = nullptr);
/// Null if the memory is on loan already in another form.
std::shared_ptr<MemoryState> lend_buffer(const Device& device, const void* data, std::size_t bytes,
                                         Owner owner, bool read_only);

/// Throws, with the reason, unless the device can hold such a volume in one image.
void require_texture_fits(const Device& device, const VolumeInfo& info);
std::shared_ptr<MemoryState> make_image(const Device& device, cl_mem_flags flags, const VolumeInfo& info,
                                        Texels texels, const ConstVoxelSpan& host = {});
/// Null if the memory is on loan already in another form.
std::shared_ptr<MemoryState> lend_image(const Device& device, const Loan<ConstVoxelSpan>& loan,
                                        const VolumeInfo& info, Texels texels, bool read_only);

/// Whole slices of some mebibytes, in multiples of `slice_multiple`: the pieces in which an image is filled.
inline Tiling slabs_of(const VolumeInfo& info, std::int64_t slice_multiple) {
    constexpr std::int64_t slab_bytes = 16 << 20;
    const Extent& extent = info.extent;
    const auto slice_bytes = static_cast<std::int64_t>(info.bytes()) / extent.z;
    const std::int64_t depth = round_up(ceil_div(slab_bytes, slice_bytes), slice_multiple);
    return {info.whole(), {extent.x, extent.y, std::min(depth, extent.z)}};
}

inline std::array<std::size_t, 3> to_sizes(const Index& index) {
    return {static_cast<std::size_t>(index.x), static_cast<std::size_t>(index.y),
            static_cast<std::size_t>(index.z)};
}

}  // namespace volfilter::detail
