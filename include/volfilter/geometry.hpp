#pragma once

#include <array>
#include <string>

#include "volfilter/region.hpp"

#pragma GCC visibility push(default)
namespace volfilter {

/// The upper three rows of the 4x4 matrix that takes a voxel's (x, y, z, 1) to RAS millimetres.
using Affine = std::array<std::array<double, 4>, 3>;

/// Where a volume's voxels lie in the world.
struct Geometry {
    Affine affine{{{1, 0, 0, 0}, {0, 1, 0, 0}, {0, 0, 1, 0}}};
    /// False where nothing says how large a voxel is. Physical lengths are then refused.
    bool spacing_known = false;

    static Geometry from_affine(const Affine& affine) { return {affine, true}; }
    /// Axes along R, A and S, with the first voxel at the origin. Millimetres.
    static Geometry from_spacing(const Vec3<double>& spacing) { return Geometry{}.with_spacing(spacing); }

    /// Millimetres between neighbours along each index axis.
    Vec3<double> spacing() const;
    /// The same directions and origin, at another spacing.
    Geometry with_spacing(const Vec3<double>& spacing) const;
    /// The geometry of a part that begins at voxel `start`.
    Geometry starting_at(const Index& start) const;
    Vec3<double> to_world(const Vec3<double>& index) const;
    /// Where x, y and z point to, such as "RAS" or "LPS".
    std::string orientation() const;
};

/// Whether both put every voxel of `extent` in the same place, within a hundredth of a voxel.
bool same_grid(const Geometry& a, const Geometry& b, const Extent& extent);

/// "spacing 1x1x2.5mm, RAS, origin (0, 0, 0)"
std::string to_string(const Geometry& geometry);

}  // namespace volfilter
#pragma GCC visibility pop
