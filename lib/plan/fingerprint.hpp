#pragma once

#include <cstdint>
#include <vector>

#include "plan/planner.hpp"

namespace volfilter {

/// All that a schedule depends on, apart from how far stages read and how much they take. Two graphs with one
/// fingerprint split into the same passes, so `Pass::bind` can take one for the other.
using Fingerprint = std::vector<std::int64_t>;

Fingerprint fingerprint_of(const Work& work, const Agenda& agenda, const std::vector<Target>& targets);

}  // namespace volfilter
