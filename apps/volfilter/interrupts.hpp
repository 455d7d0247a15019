#pragma once

namespace volfilter::command {

/// From now on, Ctrl-C, SIGTERM and a hang-up ask the run to stop; a second one kills. If the run has not
/// ended a moment later, as while a driver compiles, the process removes what it has begun, and ends. A
/// closed pipe and a limit on the size of files become failed writes.
void heed_interrupts();

bool is_interrupted();

/// True for the first caller alone, so that a failure is told once.
bool may_tell_failure();

}  // namespace volfilter::command
