#pragma once

#include "command_line.hpp"

namespace volfilter::command {

/// `volfilter INPUT [STEP]... [-o OUTPUT]`
void run_steps(CommandLine line);

}  // namespace volfilter::command
