#pragma once

#include <filesystem>

namespace volfilter::command {

/// POCL offers no device at all if it cannot write its own cache. For such a run, this points it at a
/// temporary folder. It sets the environment, so it is the command's to do and not the library's.
class DriverCache {
public:
    DriverCache();
    ~DriverCache();
    DriverCache(const DriverCache&) = delete;
    DriverCache& operator=(const DriverCache&) = delete;

private:
    std::filesystem::path temporary_;
};

}  // namespace volfilter::command
