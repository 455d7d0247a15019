#pragma once

#include "command_line.hpp"

namespace volfilter::command {

/// `volfilter prepare`.
void prepare_cache(CommandLine line);

}  // namespace volfilter::command
