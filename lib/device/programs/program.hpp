#pragma once

#include <memory>
#include <mutex>
#include <string>
#include <unordered_map>
#include <unordered_set>

#include "device/programs/compile_queue.hpp"
#include "device/programs/image_use.hpp"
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
    /// These two are known only of a kernel that takes an image.
    std::optional<KernelSource> source;
    ImageUse image_use;
};

class Program;

/// The programs of one context. Each is built once for all of its kernels, and is in the cache before any of
/// them runs; pocl.hpp says why that matters.
class Programs {
public:
    /// Waits for the compiler if it must, and heeds a cancellation meanwhile.
    std::shared_ptr<CompiledKernel> get(const Device& device, const KernelSource& source,
                                        const std::string& name);
    /// Null if it would have to wait. The program is then compiled at leisure, unless it has been requested.
    std::shared_ptr<CompiledKernel> get_if_compiled(const Device& device, const KernelSource& source,
                                                    const std::string& name);
    /// Has a program loaded or compiled in the background. A failure is left for `get` to find.
    void request(const Device& device, const KernelSource& source, Urgency urgency);

    /// False if the cache has had no room for one that has been built.
    bool are_all_cached(const Device& device);

    /// False if it has been asked of that chain of stages before, whose programs then need no request.
    bool is_new(std::size_t hash_of_chain);

private:
    std::shared_ptr<Program> find(const Device& device, const KernelSource& source);

    std::mutex mutex_;
    std::unordered_map<std::string, std::shared_ptr<Program>> programs_;
    std::unordered_set<std::size_t> chains_;
};

}  // namespace volfilter::detail
