#pragma once

#include "volfilter/volume.hpp"

/// Other programs save their results under a header of ours, marks and all. These tell what the header shows
/// of that.
namespace volfilter::io {

/// Whether the scaling keeps whole numbers whole. A file with any other holds neither labels nor a mask.
bool is_whole(const Scaling& scaling);

/// Whether the voxels have the type and the scaling that we wrote.
bool is_stored_as(const VolumeInfo& info, PixelType type, const Scaling& scaling);

/// Whether our mark of that content is still to be believed.
bool mark_holds(Content content, const VolumeInfo& info, bool is_stored_as_written);

/// How a file's grid relates to the one that we wrote.
enum class Regridding {
    same_world,  ///< its axes are at most permuted, reversed, cropped, padded or sampled anew
    same_axes,   ///< they point as they did, but the anatomy may have been shifted or stretched
    unknown,     ///< the anatomy may have turned with them, or not
};

Regridding regridding_since(const Affine& written, const Extent& written_extent, const VolumeInfo& now);

}  // namespace volfilter::io
