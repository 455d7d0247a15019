#include "volfilter/device.hpp"

#include <thread>

#include "core/text.hpp"
#include "device/context.hpp"
#include "device/drivers.hpp"
#include "device/pocl.hpp"
#include "device/trial.hpp"
#include "platform/system.hpp"

namespace volfilter {
namespace {

template <cl_uint Name>
auto property(const cl::Device& device) {
    return query<Name>(device, "clGetDeviceInfo");
}

DeviceInfo describe(const cl::Device& device) {
    DeviceInfo info;
    info.name = text::trim(property<CL_DEVICE_NAME>(device));
    info.platform =
        query<CL_PLATFORM_NAME>(cl::Platform(property<CL_DEVICE_PLATFORM>(device)), "clGetPlatformInfo");
    info.version = property<CL_DEVICE_VERSION>(device);
    info.driver = property<CL_DRIVER_VERSION>(device);
    const cl_device_type type = property<CL_DEVICE_TYPE>(device);
    info.kind = (type & CL_DEVICE_TYPE_GPU) != 0   ? DeviceKind::gpu
                : (type & CL_DEVICE_TYPE_CPU) != 0 ? DeviceKind::cpu
                                                   : DeviceKind::other;
    info.compute_units = static_cast<int>(property<CL_DEVICE_MAX_COMPUTE_UNITS>(device));
    info.clock_mhz = static_cast<int>(property<CL_DEVICE_MAX_CLOCK_FREQUENCY>(device));
    info.vector_bytes = 4 * static_cast<int>(property<CL_DEVICE_NATIVE_VECTOR_WIDTH_FLOAT>(device));
    info.max_group_size = property<CL_DEVICE_MAX_WORK_GROUP_SIZE>(device);
    info.memory = property<CL_DEVICE_GLOBAL_MEM_SIZE>(device);
    info.max_allocation = property<CL_DEVICE_MAX_MEM_ALLOC_SIZE>(device);
    info.local_memory = property<CL_DEVICE_LOCAL_MEM_SIZE>(device);
    info.shares_host_memory = property<CL_DEVICE_HOST_UNIFIED_MEMORY>(device) == CL_TRUE;
    info.rounds_division =
        (property<CL_DEVICE_SINGLE_FP_CONFIG>(device) & CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT) != 0;
    if (property<CL_DEVICE_IMAGE_SUPPORT>(device) == CL_TRUE) {
        info.max_texture = {static_cast<std::int64_t>(property<CL_DEVICE_IMAGE3D_MAX_WIDTH>(device)),
                            static_cast<std::int64_t>(property<CL_DEVICE_IMAGE3D_MAX_HEIGHT>(device)),
                            static_cast<std::int64_t>(property<CL_DEVICE_IMAGE3D_MAX_DEPTH>(device))};
        info.red_textures = true;
        info.writes_textures =
            property<CL_DEVICE_EXTENSIONS>(device).find("cl_khr_3d_image_writes") != std::string::npos;
    }
    return info;
}

Device device_in(const std::shared_ptr<detail::Context>& context) {
    return Device(
        std::make_shared<detail::DeviceState>(detail::DeviceState{context, describe(context->device())}));
}

std::vector<Device> discover() {
    std::vector<Device> devices;
    for (cl_device_id device : detail::offered_devices()) {
        const auto context = std::make_shared<detail::Context>(cl::Device(device, true));
        devices.push_back(device_in(context));
        // A driver that is still compiling or running a kernel when the process ends crashes it.
        // By then the exiting thread may have lost the driver's thread-local objects, so another one waits.
        system::before_exit([context] { std::thread(&detail::Context::drain, context).join(); });
    }
    return devices;
}

}  // namespace

std::vector<Device> Device::all() {
    detail::require_own_process();
    static std::mutex mutex;
    static auto& devices = *new std::vector<Device>();  // never destroyed: at exit, the driver may go first
    const std::lock_guard lock(mutex);
    // A driver that failed may do better now.
    if (devices.empty()) detail::pocl::start_with_usable_cache([] { devices = discover(); });
    return devices;
}

Device detail::on_trial(const Device& device) {
    Device tried = device_in(device.state().context);
    tried.state().is_on_trial = true;
    return tried;
}

bool detail::is_on_trial(const Device& device) {
    return device.state().is_on_trial;
}

Device Device::adopt(_cl_command_queue* queue) {
    detail::require_own_process();
    if (queue == nullptr) throw ArgumentError("a null queue cannot be adopted");
    const cl::CommandQueue own(queue, true);
    constexpr const char* call = "clGetCommandQueueInfo";
    if ((query<CL_QUEUE_PROPERTIES>(own, call) & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE) != 0) {
        throw ArgumentError("the queue must be in-order; adopt its context instead");
    }
    return device_in(std::make_shared<detail::Context>(query<CL_QUEUE_DEVICE>(own, call),
                                                       query<CL_QUEUE_CONTEXT>(own, call), own));
}

Device Device::adopt(_cl_context* context, _cl_device_id* device) {
    detail::require_own_process();
    if (context == nullptr || device == nullptr)
        throw ArgumentError("a null context or device cannot be adopted");
    return device_in(std::make_shared<detail::Context>(cl::Device(device, true), cl::Context(context, true)));
}

const DeviceInfo& Device::info() const {
    return state_->info;
}

Device Device::with_info(DeviceInfo info) const {
    return Device(std::make_shared<detail::DeviceState>(
        detail::DeviceState{state_->context, std::move(info), state_->queue, state_->is_on_trial}));
}

void Device::finish() const {
    check(detail::queue_of(*this).finish(), "clFinish");
}

_cl_device_id* Device::native() const {
    return state_->context->device()();
}

_cl_context* Device::native_context() const {
    return detail::context_of(*this).handle()();
}

_cl_command_queue* Device::native_queue() const {
    return detail::queue_of(*this)();
}

std::string_view to_string(DeviceKind kind) {
    return std::array{"cpu", "gpu", "other"}.at(static_cast<std::size_t>(kind));
}

std::string_view to_string(HostMemory strategy) {
    return std::array{"auto", "use", "alloc", "copy"}.at(static_cast<std::size_t>(strategy));
}

}  // namespace volfilter
