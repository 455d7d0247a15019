#pragma once

namespace volfilter::command {

/// `volfilter devices`: lists the OpenCL devices on standard output or, with none, says how to get one.
void print_devices(bool as_json);

}  // namespace volfilter::command
