#pragma once

#include <memory>
#include <mutex>
#include <string>
#include <unordered_map>

#include "device/signature.hpp"
#include "volfilter/kernel.hpp"

namespace volfilter::detail {

class Context;

struct CompiledKernel {
    /// Held while building, and from setting the arguments to the enqueue.
    std::mutex mutex;
    cl::Kernel handle;
    std::string name;
    Signature signature;
    std::size_t max_group_size = 1;
    Extent required_group;  ///< zero without reqd_work_group_size
};

/// The kernels of one context, each built once.
class Programs {
public:
    std::shared_ptr<CompiledKernel> get(const Device& device, const KernelSource& source,
                                        const std::string& name);

private:
    std::mutex mutex_;
    std::unordered_map<std::string, std::shared_ptr<CompiledKernel>> kernels_;
};

}  // namespace volfilter::detail
