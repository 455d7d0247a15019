#include "device/memory/texture_loading.hpp"

#include "core/tiling.hpp"
#include "device/memory/objects.hpp"
#include "device/transfer.hpp"

namespace volfilter::detail {
namespace {

Tiling slabs_of(const TextureContents& contents) {
    constexpr std::int64_t slab_bytes = 16 << 20;
    const Extent& extent = contents.info.extent;
    const auto slice_bytes = static_cast<std::int64_t>(contents.info.frame_bytes()) / extent.z;
    const std::int64_t depth = round_up(ceil_div(slab_bytes, slice_bytes), contents.slice_multiple);
    return {contents.info.whole(), {extent.x, extent.y, std::min(depth, extent.z)}};
}

Loan<ConstVoxelSpan> in_host_memory(const TextureContents& contents) {
    if (contents.lend) return contents.lend();
    Volume volume(contents.info);
    contents.read(contents.info.whole(), volume.mutable_frame(0));
    return {volume.frame(0), volume.owner()};
}

Texture through_mappings(const Device& device, const TextureContents& contents, Texels texels) {
    Texture texture = Texture::allocate(device, contents.info, HostMemory::alloc, texels);
    const Tiling slabs = slabs_of(contents);
    for (std::int64_t i = 0; i < slabs.size(); ++i) {
        RawMapping mapping(texture, MapMode::discard, slabs[i]);
        contents.read(slabs[i], mapping.span());
        mapping.unmap();
    }
    return texture;
}

Texture through_staging(const Device& device, const TextureContents& contents, Texels texels) {
    Texture texture = Texture::allocate(device, contents.info, HostMemory::automatic, texels);
    const Tiling slabs = slabs_of(contents);
    const auto staging =
        transfer::pinned_memory(device, voxel_count(slabs.tile) * size_of(contents.info.type));
    for (std::int64_t i = 0; i < slabs.size(); ++i) {
        const VoxelSpan slab = VoxelSpan::packed(staging.get(), contents.info.type, slabs[i].extent);
        contents.read(slabs[i], slab);
        transfer::upload(slab, transfer::Voxels::of(texture), slabs[i].start);
    }
    return texture;
}

}  // namespace

Texture make_texture(const Device& device, const TextureContents& contents, HostMemory strategy,
                     Texels texels) {
    require_texture_fits(device, contents.info);
    if (strategy == HostMemory::alloc) return through_mappings(device, contents, texels);
    if (strategy == HostMemory::automatic && !device.info().shares_host_memory) {
        return through_staging(device, contents, texels);
    }
    const Loan<ConstVoxelSpan> host = in_host_memory(contents);
    if (strategy != HostMemory::copy) {
        if (auto lent = lend_image(device, host, contents.info, texels, true)) return {device, lent};
    }
    Texture copy(device, make_image(device, CL_MEM_COPY_HOST_PTR, contents.info, texels, host.voxels));
    copy.state()->read_only = strategy != HostMemory::copy;
    return copy;
}

}  // namespace volfilter::detail
