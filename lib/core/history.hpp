#pragma once

#include <optional>

#include "volfilter/volume.hpp"

namespace volfilter {

/// What has happened to the voxels since a volume's metadata was read from a file. A writer tells from it
/// which of that metadata still holds. It travels in the metadata itself, so the two are never parted.
struct History {
    /// Values were filtered, or moved.
    bool values_changed = false;
    /// Neighbours were summed or averaged, so whole values in flat patches are no labels.
    bool blended = false;
    /// They stand for something else now, as after a threshold or arithmetic.
    bool quantity_changed = false;
    /// Time points or channels were picked or merged.
    bool frames_changed = false;
    /// The grid has another size or place, or the contents have moved on it.
    bool regridded = false;
    /// The contents have moved in the world.
    bool moved = false;
    /// From an index in the file to the index at which those contents are now. Empty if no matrix says so.
    std::optional<Affine> index_map = Geometry{}.affine;

    static History of(const VolumeInfo& info);
    /// Does nothing where there is no metadata that could go stale.
    void store(VolumeInfo& info) const;

    /// After one more change of the grid, which takes old indices to new ones by `map`.
    History regridded_by(const std::optional<Affine>& map) const;
};

}  // namespace volfilter
