#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace volfilter::detail {

/// Where pip or conda put this code, and so where they put a driver.
class Installation {
public:
    /// That of the running code.
    Installation();

    /// The folder in which conda's drivers register. Empty outside an environment of conda.
    std::filesystem::path conda_vendors() const;

    /// The library of Intel's CPU runtime, which the extra `cpu` brings. Empty if it is nowhere that it could
    /// run.
    std::filesystem::path cpu_runtime() const;

    /// The command that brings a CPU driver which this code will find.
    std::string driver_command() const;

private:
    /// Empty if the code is no part of the Python package.
    std::filesystem::path prefix_;
};

}  // namespace volfilter::detail
