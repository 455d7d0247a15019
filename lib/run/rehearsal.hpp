#pragma once

#include "plan/schedule.hpp"

namespace volfilter {

/// Has the programs of all passes loaded or compiled in the background, while the first input is read. It
/// waits for nothing.
void rehearse(const Schedule& schedule, const std::vector<Target>& targets);

}  // namespace volfilter
