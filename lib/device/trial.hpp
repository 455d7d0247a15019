#pragma once

#include "volfilter/device.hpp"

namespace volfilter::detail {

/// The same device as its driver describes it, for the runs that are to find its verdict and so cannot wait
/// for one.
Device on_trial(const Device& device);
bool is_on_trial(const Device& device);

}  // namespace volfilter::detail
