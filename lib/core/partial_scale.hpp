#pragma once

#include "volfilter/volume.hpp"

namespace volfilter {

/// What a file says of its grid where that is too little for a spacing: a scale with no unit, or a unit on
/// some axes only. No step measures by it, but it travels in the metadata to the formats that can hold it.
struct PartialScale {
    static constexpr const char* key = "scale.partial";

    Vec3<double> step{1, 1, 1};
    Vec3<double> origin{};
    /// The axes on which these are millimetres.
    Vec3<bool> has_unit{};

    /// If the spacing is known, all axes have a unit. If not, an axis whose size has changed with no word
    /// from the step has no scale.
    static PartialScale of(const VolumeInfo& info);
    /// Does nothing if the spacing is known.
    void store(VolumeInfo& info) const;
};

/// Gives `result` the place of a grid whose indices `to_input` takes to those of `input`, with or without a
/// spacing.
void place_on(const VolumeInfo& input, const Affine& to_input, VolumeInfo& result);
/// The same for a grid that begins at the input's voxel `first`.
void place_on(const VolumeInfo& input, const Index& first, VolumeInfo& result);

/// Whether x, y and z point exactly to R, A and S, which is all that a spacing and an origin can say.
bool is_axis_aligned(const Geometry& geometry);

}  // namespace volfilter
