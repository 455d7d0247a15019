#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "volfilter/geometry.hpp"

namespace volfilter {

/// Turns LPS into RAS, and RAS into LPS.
Affine flip_lps(Affine affine);
Affine scaled(Affine affine, double factor);
/// `b`, then `a`.
Affine product(const Affine& a, const Affine& b);
/// Empty if the axes do not span a volume, or a value is not finite.
std::optional<Affine> inverse(const Affine& affine);
/// Gives an axis of length zero that is one voxel deep a unit length, at right angles to the others.
Affine fill_flat_axes(Affine affine, const Extent& extent);
/// Positive if the axes are right-handed.
double determinant(const Affine& affine);
Affine shift_by(const Index& offset);
/// From an index of a grid whose voxels are `factor` times as long to one of the grid with the same corner.
Affine coarse_to_fine(const Vec3<double>& factor);
/// The same, for grids over one field of view.
Affine coarse_to_fine(const Extent& coarse, const Extent& fine);
/// What the matrix makes of a direction, which its last column does not move.
Vec3<double> turned(const Affine& affine, const Vec3<double>& vector);
/// The rotation or reflection that is nearest to a matrix, without its stretch and its shift. The axes must
/// span a volume.
Affine nearest_rotation(const Affine& affine);

/// The twelve numbers of the rows, with commas between them; and back.
std::string affine_text(const Affine& affine);
std::optional<Affine> parse_affine(std::string_view text);

}  // namespace volfilter
