#pragma once

#include "volfilter/filters.hpp"

namespace volfilter {

std::vector<const StepInfo*> restoration_steps();
std::vector<const StepInfo*> voxelwise_steps();
std::vector<const StepInfo*> geometry_steps();

}  // namespace volfilter
