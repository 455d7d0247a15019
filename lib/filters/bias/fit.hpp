#pragma once

#include "filters/bias/samples.hpp"
#include "filters/bias/spline.hpp"
#include "volfilter/extend/stage.hpp"

namespace volfilter::bias {

struct FitSettings {
    /// Of the first level.
    SplineGrid spline;
    int levels;
    int iterations;
    double convergence;
    double fwhm;

    SplineGrid finest() const { return spline.refined(levels - 1); }
};

/// The bytes that `fit_field` takes on the host and the device together, for at most so many samples in a
/// volume of that extent.
std::size_t fit_memory(const FitSettings& settings, const Extent& extent, std::int64_t samples);

/// The control points, on the finest grid, of the field's logarithm to the base 2. Its mean is 0 over the
/// `logarithms` that are not NaN, of which there are `usable`.
std::vector<float> fit_field(const Target& target, const FitSettings& settings, const SampleGrid& grid,
                             std::span<const float> logarithms, std::int64_t usable, Messages& messages);

}  // namespace volfilter::bias
