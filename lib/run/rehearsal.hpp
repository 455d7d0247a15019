#pragma once

#include "plan/schedule.hpp"

namespace volfilter {

/// Has the programs of all passes loaded or compiled in the background, while the first input is read. It
/// waits for nothing. False if the devices have had such a schedule before.
bool rehearse(const Schedule& schedule, const std::vector<Target>& targets);

/// The same at leisure, for the other methods that the steps would take at other sizes.
void rehearse_other_methods(const Work& work, const Resources& resources);

/// A trial of a device, a test and a benchmark all want the very kernels that later runs will use.
bool uses_stand_ins(const Device& device);

}  // namespace volfilter
