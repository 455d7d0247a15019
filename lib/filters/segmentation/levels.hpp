#pragma once

#include <optional>

#include "filters/measurement/histogram.hpp"
#include "volfilter/filters/segmentation.hpp"

namespace volfilter {

/// The level that a method other than the local mean chooses. If all values are in one bin it is that bin's,
/// and with no values there is none.
std::optional<double> choose_level(Threshold::Method method, const LevelCounts& histogram, PixelType type);

}  // namespace volfilter
