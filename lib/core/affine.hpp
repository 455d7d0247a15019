#pragma once

#include <optional>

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

}  // namespace volfilter
