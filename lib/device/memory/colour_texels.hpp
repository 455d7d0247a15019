#pragma once

#include "volfilter/texture.hpp"

/// Colour between channels, as volumes hold it, and the four bytes of an RGBA texel.
namespace volfilter::detail {

/// Whether a texture of such a volume is RGBA.
inline bool has_colour_texels(const VolumeInfo& info) {
    return info.content == Content::colour && info.type == PixelType::uint8 && info.times == 1 &&
           (info.channels == 3 || info.channels == 4) && info.scaling.is_identity();
}

/// Of the same voxels as `uint32`.
inline VolumeInfo texels_of(const VolumeInfo& colours) {
    return {colours.extent, PixelType::uint32, colours.geometry};
}

void describe_as_colours(MemoryState& image, const VolumeInfo& colours);
/// `flags` are OpenCL's.
std::shared_ptr<MemoryState> make_colour_image(const Device& device, std::uint64_t flags,
                                               const VolumeInfo& colours);
Texture colour_texture(const Device& device, const Volume& colours, HostMemory strategy);
void pick_channel(const ConstVoxelSpan& texels, std::int64_t channel, const VoxelSpan& into);
Volume colours_of(const Volume& texels, const VolumeInfo& colours);

}  // namespace volfilter::detail
