#pragma once

#include "plan/planner.hpp"
#include "run/monitor.hpp"

namespace volfilter {

std::size_t budget_of(const RunOptions& options);

/// What the options give a run: its whole budget and, if it needs any, its devices.
Resources resources_for(const RunOptions& options, bool needs_device, Monitor& monitor);

/// Throws if the device has failed on known answers.
void require_sound(const Device& device, bool with_textures);

}  // namespace volfilter
