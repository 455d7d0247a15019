#pragma once

#include <string>
#include <vector>

#include "volfilter/pipeline.hpp"

/// Made-up volumes, and the jobs that take each step through its kernels on them.
namespace volfilter::preparing {

/// Some balls, with noise, from 0 to 127. It passes for a scan.
Volume sample_scan(PixelType type);

/// Empty for a step that has no kernel of its own to prepare, or whose kernel is the user's.
std::vector<Pipeline> usual_jobs(const StepInfo& step, PixelType type);

std::vector<std::string> common_steps();

}  // namespace volfilter::preparing
