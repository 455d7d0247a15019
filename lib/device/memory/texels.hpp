#pragma once

#include "device/memory/memory_state.hpp"

/// The forms in which an image holds its voxels, and the ways from one to another.
///
/// A sampler filters only normalized texels, and SNORM reads the two lowest values as one. So signed voxels
/// are *biased*: stored as UNORM, with half their range added. Such an image is CL_LUMINANCE, which is how
/// `volfilter.cl` tells it from one of unsigned voxels.
namespace volfilter::detail {

/// `exact` or `normalized`: what an image is made with. `is_lent`: it stands on host memory, so it can
/// neither hold other bytes than the voxels' own, nor be replaced.
Texels stored_texels(const Device& device, PixelType type, Texels asked, bool is_lent);

/// Adds the bias, or takes it off: both turn over the highest bit.
void flip_bias(const VoxelSpan& voxels);

/// The same image, taken for one of exact texels, so that transfers and mappings move its bytes as they are.
Texture as_stored(const Memory& texture);

/// Enqueue a copy between a biased texture and a buffer whose voxels begin at `first`, packed.
void copy_from_biased(const Memory& texture, const Region& region, const Memory& buffer, std::int64_t first);
void copy_into_biased(const Memory& texture, const Region& region, const Memory& buffer, std::int64_t first);

/// While the result lives, the object keeps its handle and its texels. A thread may hold several.
std::shared_ptr<void> hold_texels(const Memory& memory);

/// Gives a texture whose texels were left open an image of integers, for code that we cannot see into. It
/// waits for the runs that use the texture.
void make_exact(const Memory& memory);

}  // namespace volfilter::detail
