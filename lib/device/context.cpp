#include "device/context.hpp"

#include <algorithm>
#include <set>

#include "device/command.hpp"
#include "device/command_log.hpp"
#include "platform/system.hpp"
#include "platform/threads.hpp"

namespace volfilter::detail {
namespace {

struct ContextNumbers {
    std::mutex mutex;
    std::set<int> taken;
};

}  // namespace

Context::Context(cl::Device device, cl::Context context, cl::CommandQueue compute)
    : device_(std::move(device)), context_(std::move(context)), queues_{std::move(compute)} {}

Context::~Context() {
    if (!number_) return;
    after_commands([number = *number_] {
        auto& numbers = system::per_process<ContextNumbers>();
        const std::lock_guard lock(numbers.mutex);
        numbers.taken.erase(number);
    });
}

int Context::number() {
    auto& numbers = system::per_process<ContextNumbers>();
    const std::lock_guard lock(numbers.mutex);
    for (int number = 0; !number_; ++number) {
        if (numbers.taken.insert(number).second) number_ = number;
    }
    return *number_;
}

const cl::Context& Context::handle() {
    const std::lock_guard lock(mutex_);
    if (context_() == nullptr)
        context_ = make<cl::Context>("clCreateContext", device_, nullptr, nullptr, nullptr);
    return context_;
}

const cl::CommandQueue& Context::queue(Queue which) {
    const std::lock_guard lock(mutex_);
    cl::CommandQueue& queue = queues_.at(static_cast<std::size_t>(which));
    if (queue() == nullptr) queue = make<cl::CommandQueue>("clCreateCommandQueue", handle(), device_, 0);
    return queue;
}

const cl::Sampler& Context::sampler(const Sampler& sampler) {
    constexpr std::array<cl_uint, 4> addressing{CL_ADDRESS_CLAMP_TO_EDGE, CL_ADDRESS_CLAMP, CL_ADDRESS_REPEAT,
                                                CL_ADDRESS_MIRRORED_REPEAT};
    const std::array<cl_uint, 3> key{
        sampler.is_normalized(), addressing.at(static_cast<std::size_t>(sampler.edge())),
        static_cast<cl_uint>(sampler.filter() == Sampler::Filter::linear ? CL_FILTER_LINEAR
                                                                         : CL_FILTER_NEAREST)};
    const std::lock_guard lock(mutex_);
    cl::Sampler& made = samplers_[key];
    if (made() == nullptr) made = make<cl::Sampler>("clCreateSampler", handle(), key[0], key[1], key[2]);
    return made;
}

bool Context::supports(const cl::ImageFormat& format, cl_mem_flags access) {
    const std::lock_guard lock(mutex_);
    if (!formats_.contains(access)) {
        std::vector<cl::ImageFormat> formats;
        check(handle().getSupportedImageFormats(access, CL_MEM_OBJECT_IMAGE3D, &formats),
              "clGetSupportedImageFormats");
        formats_[access] = std::move(formats);
    }
    return std::ranges::any_of(formats_[access], [&](const cl::ImageFormat& offered) {
        return offered.image_channel_order == format.image_channel_order &&
               offered.image_channel_data_type == format.image_channel_data_type;
    });
}

void Context::drain() noexcept {
    std::unique_lock lock(mutex_);
    const std::array<cl_command_queue, 3> queues{queues_[0](), queues_[1](), queues_[2]()};
    lock.unlock();
    for (cl_command_queue queue : queues) {
        if (queue != nullptr) clFinish(queue);  // a failure here follows from one that is being reported
    }
}

void Context::after_commands(std::function<void()> action) noexcept {
    if (exiting()) return;
    try {
        require_own_process();
        const CommandLog::Scope unlogged(nullptr);
        std::unique_lock lock(mutex_);
        const std::array<cl::CommandQueue, 3> queues = queues_;
        lock.unlock();
        std::vector<Future<void>> fences;
        for (const cl::CommandQueue& queue : queues) {
            if (queue() != nullptr) fences.push_back(fence_in(queue));
        }
        when_all(fences).completion()->on_finish(
            [action = std::move(action)](const std::exception_ptr& failure) {
                if (!failure) action();
            });
    } catch (...) {  // NOLINT(bugprone-empty-catch)
    }
}

void require_own_process() {
    static const int depth_at_first_use = system::fork_depth();
    if (system::fork_depth() != depth_at_first_use) {
        throw DeviceError(
            "OpenCL does not work in a child forked after its first use; spawn the process instead");
    }
}

}  // namespace volfilter::detail
