#pragma once

#include <cstddef>
#include <optional>

#include "filters/registration/scan.hpp"

namespace volfilter::registration {

struct LinearFit {
    /// From a fixed point to a moving one, in RAS.
    Affine map;
    /// The one that was asked for, or that `automatic` came to.
    Metric metric;
    Fit fit;
};

/// Finds the linear map of a model; for `deformable` that is an affine one, less finely. With `initial` it
/// searches no other start, and the model's freedom comes on top of that map. Either both scans have one flat
/// axis, or neither has any. Throws VolumeError if they do not overlap, or fit no better than by chance.
LinearFit find_linear(const Target& target, const Scan& fixed, const Scan& moving, Model model, Metric metric,
                      const std::optional<Affine>& initial, Messages& messages);

/// The fit of two scans where they lie.
Fit fit_of(const Target& target, const Scan& fixed, const Scan& moving);

/// The most that either function holds at once, without the two scans.
std::size_t linear_bytes(const Extent& fixed, const Extent& moving);

}  // namespace volfilter::registration
