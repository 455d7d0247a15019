#pragma once

#include "core/metric.hpp"
#include "volfilter/border.hpp"
#include "volfilter/volume.hpp"

namespace volfilter {

using Matrix3 = std::array<Vec3<double>, 3>;

/// A sigma as it lies on one grid. Its Gaussian weighs an offset k by exp(-u' cosines u / 2), where u is k
/// over sigma along each axis.
struct Spread {
    /// Throws if the length is physical, and differs between two axes that lean on each other.
    Spread(const Length& length, const VolumeInfo& info, Border border);

    /// Whether the Gaussian is no product of one for each axis.
    bool leans() const { return metric.is_sheared(); }
    bool leans(int axis) const;
    /// In voxels squared.
    Matrix3 covariance() const;

    /// In voxels. It is 0 along an axis of one voxel, unless a constant border lies beside that.
    Vec3<double> sigma;
    /// Of the axes that have a sigma. One in voxels takes them to be at right angles.
    Metric metric;
};

/// The metric among the axes along which `lengths` is above 0.
Metric metric_along(const Vec3<double>& lengths, const VolumeInfo& info);

/// Row i has the weights that turn derivatives along the index axes into that along the i-th of three
/// directions at right angles, per the same length. It is zero past the diagonal. An axis that does not lean
/// is its own direction.
Matrix3 upright_directions(const Metric& metric);

}  // namespace volfilter
