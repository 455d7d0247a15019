#pragma once

#include <optional>

#include "volfilter/filters/pictures.hpp"

namespace volfilter::pictures {

/// The pixels of a slice, and the points that each of them samples.
struct Plane {
    Extent extent;
    /// From the index of a pixel to an index of the volume.
    Affine to_input;
    /// So many points lie through the slab, evenly about the plane, and so many voxels apart.
    std::int64_t samples = 1;
    Vec3<double> sample_step{};
};

/// Throws if a parameter is not usable.
Plane plane_of(const Slice& slice, const VolumeInfo& volume);

/// The plane, with points through all of the thickness that its pixels have, to find the greatest value.
Plane slab_of(Plane plane, const Extent& volume);

/// The volume's description, on the pixels of the plane.
VolumeInfo on_plane(const VolumeInfo& volume, const Plane& plane);

/// A volume with no spacing has no place in the world. For a slice of one that has the extent `volume`, this
/// still tells where the pixels lie in it.
std::optional<Affine> place_within(const VolumeInfo& slice, const Extent& volume);

}  // namespace volfilter::pictures
