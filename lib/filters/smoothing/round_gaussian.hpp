#pragma once

#include "filters/smoothing/leaning_taps.hpp"
#include "volfilter/extend/separable.hpp"

namespace volfilter {

/// A Gaussian that is round in the world though the grid is sheared, and its derivatives. It takes three
/// steps: Gaussians along the axes that lean, a sampled one for the rest of those, and a Gaussian along the
/// axis that does not lean, if there is one.
class RoundGaussian {
public:
    /// The spread leans.
    RoundGaussian(Graph& graph, const Node& input, const Spread& spread, Border border, double fill,
                  double truncate = 4);

    Node smoothed(PixelType type) const;
    /// Along one or two directions, in voxels, as float32. Each lies among the axes that lean, or along the
    /// other one.
    Node derivative(const std::vector<Vec3<double>>& directions) const;

private:
    Node among_leaning_axes(const std::vector<Vec3<double>>& directions) const;

    Graph& graph_;
    VolumeInfo floats_;
    Spread spread_;
    Border border_;
    double fill_;
    double truncate_;
    /// After the first step, and the covariance that is left for the second.
    Node begun_;
    Matrix3 rest_;
};

/// The input under a Gaussian of any spread.
Node gaussian_smoothed(Graph& graph, const Node& input, const Spread& spread, Border border, double fill,
                       PixelType type);

}  // namespace volfilter
