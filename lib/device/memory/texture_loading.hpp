#pragma once

#include "volfilter/texture.hpp"

namespace volfilter::detail {

/// Voxels of one frame, on their way into a texture.
struct TextureContents {
    VolumeInfo info;
    /// Asked for whole slices, in order, in multiples of `slice_multiple`.
    std::function<void(const Region&, const VoxelSpan&)> read;
    /// Gives the frame where it lies. Without it, the texture is writable.
    std::function<Loan<ConstVoxelSpan>()> lend;
    std::int64_t slice_multiple = 1;
};

Texture make_texture(const Device& device, const TextureContents& contents, HostMemory strategy,
                     Texels texels);

}  // namespace volfilter::detail
