#pragma once

#include "plan/schedule.hpp"

namespace volfilter {

/// Has the programs of all passes loaded or compiled in the background, while the first input is read. It
/// waits for nothing.
void rehearse(const Schedule& schedule, const std::vector<Target>& targets);

/// A trial of a device, a test and a benchmark all want the very kernels that later runs will use.
bool uses_stand_ins(const Device& device);

}  // namespace volfilter
