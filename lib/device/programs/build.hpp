#pragma once

#include <string>
#include <vector>

#include "device/programs/disk_cache.hpp"
#include "device/programs/signature.hpp"
#include "volfilter/kernel.hpp"

/// One program's way through the driver's compiler, and through the cache.
namespace volfilter::detail {

class Context;

/// All that the compiler is given.
struct Recipe {
    /// Its text has the included files in place.
    KernelSource source;
    /// Of its entry in the cache. Empty if it can have none.
    std::string key;
};

/// `identity` tells the source from all others.
Recipe recipe_for(Context& context, const DeviceInfo& device, const KernelSource& source,
                  const std::string& identity);

struct BuiltProgram {
    cl::Program handle;
    Signatures signatures;

    explicit operator bool() const { return handle() != nullptr; }
};

/// Throws a BuildError with the compiler's log.
BuiltProgram compile(Context& context, const KernelSource& source);

/// Its body is empty if the driver gives no binary, or only a part of one.
disk_cache::Entry entry_of(const BuiltProgram& program, const DeviceInfo& device);
/// It is false if the driver will not have the binary any more.
BuiltProgram from_entry(Context& context, const disk_cache::Entry& entry, const std::string& options);

}  // namespace volfilter::detail
