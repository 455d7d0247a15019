#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <unordered_map>

#include "device/programs/signature.hpp"
#include "volfilter/kernel.hpp"

namespace volfilter::detail {

class Context;

struct CompiledKernel {
    /// Held from setting the arguments to the enqueue.
    std::mutex mutex;
    cl::Kernel handle;
    std::string name;
    Signature signature;
    std::size_t max_group_size = 1;
    Extent required_group;  ///< zero without reqd_work_group_size
};

struct CompiledProgram {
    /// Held while it is built, and while a kernel is made of it.
    std::mutex mutex;
    cl::Program handle;
    Signatures signatures;
    std::map<std::string, std::shared_ptr<CompiledKernel>> kernels;
};

/// The programs of one context. Each is built once for all of its kernels, and is in the cache before any of
/// them runs; pocl.hpp says why that matters.
class Programs {
public:
    std::shared_ptr<CompiledKernel> get(const Device& device, const KernelSource& source,
                                        const std::string& name);

private:
    std::mutex mutex_;
    std::unordered_map<std::string, CompiledProgram> programs_;
};

}  // namespace volfilter::detail
