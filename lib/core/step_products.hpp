#pragma once

#include <array>
#include <cstdint>

#include "core/metric.hpp"

namespace volfilter {

/// The products of a grid's steps with each other, in a unit of their own. Only the upper triangle is filled.
using StepProducts = std::array<std::array<std::int64_t, 3>, 3>;

/// The least whole numbers that are in their proportion, as far as a header's floats tell that. So three
/// steps of 0.7 mm are exactly as long as one of 2.1 mm, on an oblique grid too, and every device finds the
/// same ties. `steps` are lengths from 1 to 10^6, or 0 for an axis that has no part.
StepProducts whole_products(const Vec3<double>& steps, const decltype(Metric::cosines)& cosines);

}  // namespace volfilter
