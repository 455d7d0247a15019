#pragma once

#include <array>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "device/memory/spares.hpp"
#include "device/opencl.hpp"
#include "device/programs/program.hpp"
#include "volfilter/device.hpp"
#include "volfilter/sampler.hpp"

namespace volfilter::detail {

/// Each direction has a queue, so that both overlap each other and the kernels.
enum class Queue { compute, upload, download };

/// What every handle of one device shares. OpenCL objects are made when first needed, because listing a
/// device should not cost its start-up.
class Context {
public:
    explicit Context(cl::Device device, cl::Context context = {}, cl::CommandQueue compute = {});

    ~Context();

    const cl::Device& device() const { return device_; }
    /// No other context that has asked, and lives or still has work under way, has the same. It is as low as
    /// can be.
    int number();
    const cl::Context& handle();
    const cl::CommandQueue& queue(Queue which);
    const cl::Sampler& sampler(const Sampler& sampler);
    bool supports(const cl::ImageFormat& format, cl_mem_flags access = CL_MEM_READ_ONLY);
    /// Waits for the queues that exist, whatever goes wrong.
    void drain() noexcept;
    /// Calls `action`, which must not block, once all commands that are enqueued by now have ended. It does
    /// not wait, and makes no call if that moment cannot be told.
    void after_commands(std::function<void()> action) noexcept;

    Programs programs;
    Spares spares;

private:
    cl::Device device_;
    std::recursive_mutex mutex_;
    std::optional<int> number_;
    cl::Context context_;
    std::array<cl::CommandQueue, 3> queues_;
    std::map<std::array<cl_uint, 3>, cl::Sampler> samplers_;
    std::map<cl_mem_flags, std::vector<cl::ImageFormat>> formats_;
};

struct DeviceState {
    std::shared_ptr<Context> context;
    DeviceInfo info;
    Queue queue = Queue::compute;
    bool is_on_trial = false;
};

/// Throws in a forked child, where the driver's threads are gone and any call would hang.
void require_own_process();

inline Context& context_of(const Device& device) {
    require_own_process();
    return *device.state().context;
}

inline const cl::CommandQueue& queue_of(const Device& device) {
    return context_of(device).queue(device.state().queue);
}

}  // namespace volfilter::detail
