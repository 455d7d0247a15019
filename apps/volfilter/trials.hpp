#pragma once

#include <string>
#include <vector>

#include "console.hpp"

/// Devices are tried on known answers in a process of their own, so that a driver that crashes or hangs
/// merely fails.
namespace volfilter::command {

/// The first argument of such a process.
inline constexpr std::string_view trial_flag = "--try-device";

/// For all verdicts from now on. The console, which must outlive them, is told of each trial.
void try_devices_apart(Console& console);

/// The work of such a process, given its other arguments.
void run_trial(const std::vector<std::string>& words);

}  // namespace volfilter::command
