#include "device/memory/texture_loading.hpp"

#include "device/memory/objects.hpp"
#include "device/memory/texels.hpp"
#include "device/transfer.hpp"

namespace volfilter::detail {
namespace {

Loan<ConstVoxelSpan> in_host_memory(const TextureContents& contents) {
    if (contents.lend) return contents.lend();
    Volume volume(contents.info);
    contents.read(contents.info.whole(), volume.mutable_frame(0));
    return {volume.frame(0), volume.owner()};
}

Texture through_mappings(const Device& device, const TextureContents& contents, Texels texels) {
    Texture texture = Texture::allocate(device, contents.info, HostMemory::alloc, texels);
    const Texture stored = as_stored(texture);
    const Tiling slabs = slabs_of(contents.info, contents.slice_multiple);
    for (std::int64_t i = 0; i < slabs.size(); ++i) {
        RawMapping mapping(stored, MapMode::discard, slabs[i]);
        VoxelSpan slab = mapping.span();
        slab.type = contents.info.type;
        contents.read(slabs[i], slab);
        if (texture.state()->is_biased()) flip_bias(slab);
        mapping.unmap();
    }
    return texture;
}

Texture through_staging(const Device& device, const TextureContents& contents, Texels texels) {
    Texture texture = Texture::allocate(device, contents.info, HostMemory::automatic, texels);
    const Tiling slabs = slabs_of(contents.info, contents.slice_multiple);
    const Texture stored = as_stored(texture);
    const auto staging =
        transfer::pinned_memory(device, voxel_count(slabs.tile) * size_of(contents.info.type));
    for (std::int64_t i = 0; i < slabs.size(); ++i) {
        const VoxelSpan slab = VoxelSpan::packed(staging.get(), contents.info.type, slabs[i].extent);
        contents.read(slabs[i], slab);
        if (texture.state()->is_biased()) flip_bias(slab);
        transfer::upload(slab, transfer::Voxels::of(stored), slabs[i].start);
    }
    return texture;
}

}  // namespace

Texture make_texture(const Device& device, const TextureContents& contents, HostMemory strategy,
                     Texels texels) {
    require_texture_fits(device, contents.info);
    if (strategy == HostMemory::alloc) return through_mappings(device, contents, texels);
    const PixelType type = contents.info.type;
    const bool needs_own_image =
        stored_texels(device, type, texels, true) != stored_texels(device, type, texels, false);
    if (strategy == HostMemory::automatic && (!device.info().shares_host_memory || needs_own_image)) {
        return through_staging(device, contents, texels);
    }
    const Loan<ConstVoxelSpan> host = in_host_memory(contents);
    const bool is_read_only = strategy != HostMemory::copy && contents.lend;
    if (strategy != HostMemory::copy) {
        if (auto lent = lend_image(device, host, contents.info, texels, is_read_only))
            return transfer::with_pointer({device, lent});
    }
    Texture copy(device, make_image(device, CL_MEM_COPY_HOST_PTR, contents.info, texels, host.voxels));
    copy.state()->read_only = is_read_only;
    return transfer::with_pointer(copy);
}

}  // namespace volfilter::detail
