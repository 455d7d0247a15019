#pragma once

#include "volfilter/extend/separable.hpp"

namespace volfilter {

/// A sampled, normalised Gaussian that reaches floor(truncate * sigma + 0.5) voxels.
std::vector<double> gaussian_taps(double sigma, double truncate);
frameworks::SeparableTaps gaussian_taps(const Vec3<double>& sigma, double truncate);

/// A Gaussian that reaches 4 sigma, and its first two derivatives, per voxel. All three have the same
/// lengths.
///
/// A derivative is the Gaussian times the polynomial that makes it exact on constants, ramps and parabolas.
/// With three taps that is a central difference. Where only some axes have a sigma of 0, their derivatives
/// are 0.
std::array<frameworks::SeparableTaps, 3> derivative_taps(const Vec3<double>& sigma);

}  // namespace volfilter
