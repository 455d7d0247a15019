#pragma once

namespace volfilter::command {

/// `volfilter devices`: lists the OpenCL devices on standard output or, with none, says how to get one.
/// With `checks`, each device is tried on known answers first.
void print_devices(bool as_json, bool checks);

}  // namespace volfilter::command
