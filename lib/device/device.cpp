#include "volfilter/device.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <thread>
#include <tuple>

#include "core/system.hpp"
#include "core/text.hpp"
#include "device/context.hpp"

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
    cl_uint count = 0;
    const cl_int found = clGetPlatformIDs(0, nullptr, &count);
    if (found == CL_PLATFORM_NOT_FOUND_KHR || (found == CL_SUCCESS && count == 0)) return {};
    std::vector<cl::Platform> platforms;
    check(cl::Platform::get(&platforms), "clGetPlatformIDs");

    std::vector<Device> devices;
    for (const cl::Platform& platform : platforms) {
        std::vector<cl::Device> offered;
        // One broken driver, such as a GPU's with its card removed, must not hide the others.
        if (platform.getDevices(CL_DEVICE_TYPE_ALL, &offered) != CL_SUCCESS) continue;
        for (const cl::Device& device : offered) {
            const auto context = std::make_shared<detail::Context>(device);
            devices.push_back(device_in(context));
            // A driver that is still compiling or running a kernel when the process ends crashes it.
            // By then the exiting thread may have lost the driver's thread-local objects, so another one
            // waits.
            system::before_exit([context] { std::thread(&detail::Context::drain, context).join(); });
        }
    }
    return devices;
}

/// A GPU before a CPU, one with its own memory before one without, then the larger.
Device best_of(const std::vector<Device>& devices) {
    const auto rank = [](const Device& device) {
        const DeviceInfo& info = device.info();
        return std::tuple(info.kind == DeviceKind::gpu, info.kind == DeviceKind::cpu,
                          !info.shares_host_memory, std::int64_t{info.compute_units} * info.clock_mhz);
    };
    return *std::max_element(devices.begin(), devices.end(),
                             [&](const Device& a, const Device& b) { return rank(a) < rank(b); });
}

}  // namespace

std::vector<Device> Device::all() {
    detail::require_own_process();
    static std::mutex mutex;
    static auto& devices = *new std::vector<Device>();  // never destroyed: at exit, the driver may go first
    const std::lock_guard lock(mutex);
    if (devices.empty()) devices = discover();  // a driver that failed may do better now
    return devices;
}

std::vector<Device> Device::select(std::string_view choice) {
    std::vector<Device> devices = all();
    if (devices.empty()) {
        throw DeviceError(
            "there is no OpenCL device. Install your GPU's OpenCL driver or, to run on the CPU, POCL\n"
            "(on Debian and Ubuntu: apt install pocl-opencl-icd)");
    }
    const std::string typed =
        choice.empty() ? system::environment("VOLFILTER_DEVICE").value_or("") : std::string(choice);
    const std::string wanted = text::lower(text::trim(typed));
    if (wanted == "all") return devices;

    const std::optional<std::int64_t> index = text::to_integer(wanted);
    if (index && *index >= 0 && *index < std::ssize(devices)) return {devices[*index]};
    std::vector<Device> matches;
    std::string known;
    for (std::size_t i = 0; i < devices.size(); ++i) {
        const DeviceInfo& info = devices[i].info();
        const bool by_kind = wanted == "cpu" || wanted == "gpu";
        const bool by_name = !by_kind && !(index && wanted.size() <= 2);  // "4090" is a name, and "1" is not
        if ((by_kind && wanted == to_string(info.kind)) ||
            (by_name && text::lower(info.name + " " + info.platform).find(wanted) != std::string::npos)) {
            matches.push_back(devices[i]);
        }
        known += fmt::format("{}{}: {} ({})", i == 0 ? "" : ", ", i, info.name, to_string(info.kind));
    }
    if (matches.empty()) {
        throw DeviceError(fmt::format("no OpenCL device matches '{}'{}; there are {}", typed,
                                      choice.empty() ? " (from VOLFILTER_DEVICE)" : "", known));
    }
    return {best_of(matches)};
}

Device Device::get_default() {
    return select().front();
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
        detail::DeviceState{state_->context, std::move(info), state_->queue}));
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
