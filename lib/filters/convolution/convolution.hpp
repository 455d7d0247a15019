#pragma once

#include "filters/convolution/weights.hpp"
#include "volfilter/filters/convolution.hpp"

namespace volfilter::convolution {

/// Applies the weights, and gives float32. Throws if they are too many for the method.
std::shared_ptr<const MapStage> stage(Graph& graph, const Footprint& footprint, double fill,
                                      Convolve::Method method);

/// The same by overlap-save, for a footprint of at most `max_fft_side` voxels along each axis.
std::shared_ptr<const MapStage> fft_stage(const Footprint& footprint, double fill);
inline constexpr std::int64_t max_fft_side = 1025;

}  // namespace volfilter::convolution
