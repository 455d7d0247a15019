#pragma once

#include <vector>

#include "filters/smoothing/spread.hpp"

/// The weights of a Gaussian whose axes lean. A covariance is in voxels squared, and its row is zero for an
/// axis that takes no part.
namespace volfilter::leaning {

/// Takes from a covariance what Gaussians along single axes can do, and gives their sigmas. What is left is
/// thin, so its taps grow with the sigma, and not with its square.
///
/// Each such Gaussian has a variance of 3 or more, and leaves the rest one of 1 along its axis. By Poisson's
/// summation formula, the two sampled Gaussians then make the sampled whole within 2 exp(-2 pi^2 * 3 / 4), or
/// 1e-6, of each weight.
Vec3<double> split_off_axes(Matrix3& covariance);

struct Taps {
    std::vector<Index> offsets;
    std::vector<double> weights;
};

/// The sampled, normalised Gaussian, out to `radius` standard deviations.
Taps gaussian(const Matrix3& covariance, double radius);

/// Its first or second derivative, along each of one or two directions in voxels: that of the quadratic which
/// fits best under the Gaussian. So it is exact on ramps and parabolas, as `derivative_taps` are.
Taps derivative(const Matrix3& covariance, double radius, const std::vector<Vec3<double>>& directions);

/// How far either of those reads.
Extent reach_of(const Matrix3& covariance, double radius);

}  // namespace volfilter::leaning
