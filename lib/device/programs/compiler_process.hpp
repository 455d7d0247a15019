#pragma once

#include <optional>

#include "device/programs/build.hpp"
#include "platform/child.hpp"

namespace volfilter::detail {

/// A process, `volfilter-compile`, that compiles programs into the cache. A CPU's driver compiles one
/// program at a time in each process, so only processes bring more cores to it.
class CompilerProcess {
public:
    /// Whether it is installed, and suits that device and that program.
    static bool takes(const DeviceInfo& device, const Recipe& recipe);

    ~CompilerProcess();

    /// Starts the process if need be. Empty if anything fails: the caller then compiles by itself, which
    /// also tells why. If the wait is cancelled, the process goes on until the program is in the cache.
    std::optional<disk_cache::Entry> compile(const DeviceInfo& device, const Recipe& recipe);

private:
    std::optional<Child> child_;
    bool is_busy_ = false;
};

/// All that `volfilter-compile` does. Gives its exit status.
int serve_as_compiler();

}  // namespace volfilter::detail
