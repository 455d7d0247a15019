#pragma once

#include <vector>

#include "volfilter/source.hpp"

/// The coarser levels of a store. All cover the same field of view, and each is made from the one before.
namespace volfilter::io {

/// From the full size down to a longest side of 256, which napari shows in 3D. An axis is halved unless its
/// voxels are twice as long as another's already.
std::vector<Extent> pyramid_levels(const VolumeInfo& info);

/// One level from the next finer.
struct Shrinking {
    Extent finer;
    Extent coarser;
    /// Takes the nearest voxel, where the default is linear interpolation.
    bool picks = false;

    /// The part of the finer level that a region of the coarser is made from.
    Region needs(const Region& region) const;
    /// `from` is that part.
    void apply(const ConstVoxelSpan& from, const Region& region, const VoxelSpan& into) const;
};

/// Whether values must not be blended: those of labels and masks, and of what looks like labels though
/// nothing says so. `written` gives the finest level.
bool needs_picking(const VolumeInfo& info, Source& written);

}  // namespace volfilter::io
