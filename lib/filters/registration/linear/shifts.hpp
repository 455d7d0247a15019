#pragma once

#include <vector>

#include "filters/registration/linear/levels.hpp"

namespace volfilter::registration::linear {

/// The shifts from `own` to `other` at which their detail correlates most, either way round. All shifts are
/// tried at once, by Fourier transforms, so a narrow overlap of two tiles is not missed.
std::vector<Map> likely_shifts(const Target& target, const Subject& own, const Subject& other, int count);

}  // namespace volfilter::registration::linear
