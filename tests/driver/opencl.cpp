// Every OpenCL function that the library calls, defined anew.

#include <CL/cl.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdlib>
#include <cstring>
#include <fstream>
#include <mutex>
#include <string_view>
#include <tuple>

#include "driver/disguise.hpp"
#include "driver/faults.hpp"
#include "driver/next.hpp"
#include "driver/watch.hpp"

namespace test::driver {
namespace {

using Kind = Fault::Kind;

std::atomic<std::int64_t> references{0};
/// The command that has failed, and its queue until someone has seen that.
std::atomic<cl_event> failed_event{nullptr};
std::atomic<cl_command_queue> spoiled_queue{nullptr};

template <std::size_t Size>
struct Name {
    constexpr Name(const char (&name)[Size]) { std::copy_n(name, Size, text); }
    constexpr bool has(std::string_view part) const {
        return std::string_view(text).find(part) != std::string_view::npos;
    }
    char text[Size]{};
};

template <class Result, class... Arguments>
Result refusal(cl_int code, Arguments... arguments) {
    if constexpr (std::is_pointer_v<Result>) {
        if (cl_int* back = std::get<sizeof...(Arguments) - 1>(std::tuple(arguments...))) *back = code;
        return nullptr;
    } else {
        return code;
    }
}

/// A marker stands in for a command that is not carried out. Maps always are: their pointers must be real.
template <Name name, class Result, class... Arguments>
Result enqueue(Result (*next)(Arguments...), Arguments... arguments) {
    const std::tuple all(arguments...);
    cl_command_queue queue = std::get<0>(all);
    cl_event* event = std::get<cl_event*>(all);
    const bool fails = strikes(Kind::command, name.text);
    const bool skips = fails || (name.has("Kernel") && spoiled_queue == queue);
    Result result{};
    if constexpr (name.has("Map") || name.has("Unmap")) {
        result = next(arguments...);
    } else {
        result = skips ? NEXT(clEnqueueMarkerWithWaitList)(queue, 0, nullptr, event) : next(arguments...);
    }
    const bool has_event = event != nullptr && (result == Result{}) != std::is_pointer_v<Result>;
    references += has_event ? 1 : 0;
    if (fails && has_event) {
        NEXT(clRetainEvent)(*event);
        failed_event = *event;
    }
    if (fails && !name.has("Unmap")) spoiled_queue = queue;
    return result;
}

/// A lost device does nothing more, so what has been enqueued on it is first let run out.
class Queues {
public:
    static Queues& all() {
        static Queues& queues = *new Queues();
        return queues;
    }
    void add(cl_command_queue queue) {
        const std::lock_guard lock(mutex_);
        if (std::ranges::count(queues_, queue) > 0) return;
        NEXT(clRetainCommandQueue)(queue);
        queues_.push_back(queue);
    }
    void finish() {
        const std::lock_guard lock(mutex_);
        for (cl_command_queue queue : queues_) NEXT(clFinish)(queue);
    }

private:
    std::mutex mutex_;
    std::vector<cl_command_queue> queues_;
};

template <Name name, class Result, class... Arguments>
Result forward(Result (*next)(Arguments...), Arguments... arguments) {
    if constexpr (name.has("Retain") || name.has("Release")) {
        references += name.has("Retain") ? 1 : -1;
        return next(arguments...);
    }
    if (strikes(Kind::call, name.text)) return refusal<Result>(CL_OUT_OF_RESOURCES, arguments...);
    if (strikes(Kind::device, name.text)) {
        if constexpr (name.has("Unmap")) {  // a lost device holds nothing
            std::tuple all(arguments...);
            std::get<cl_event*>(all) = nullptr;
            std::apply(next, all);
        }
        Queues::all().finish();
        return refusal<Result>(CL_INVALID_COMMAND_QUEUE, arguments...);
    }
    if constexpr (name.has("Enqueue")) {
        Queues::all().add(std::get<0>(std::tuple(arguments...)));
        return enqueue<name>(next, arguments...);
    } else {
        const Result result = next(arguments...);
        if constexpr (name.has("Create")) references += result != nullptr ? 1 : 0;
        return result;
    }
}

template <Name name, class Function, Function* behind = nullptr>
struct Hook;

template <Name name, class Result, class... Arguments, Result (*behind)(Arguments...)>
struct Hook<name, Result(Arguments...), behind> {
    static Result call(Arguments... arguments) {
        static auto* const next = reinterpret_cast<decltype(behind)>(dlsym(RTLD_NEXT, name.text));
        return forward<name>(behind != nullptr ? behind : next, arguments...);
    }
};

cl_mem create_buffer(cl_context context, cl_mem_flags flags, size_t size, void* host, cl_int* code) {
    if (!disguise::admits_buffer(size)) return refusal<cl_mem>(CL_INVALID_BUFFER_SIZE, code);
    if (!admit({false, flags, size, host})) return refusal<cl_mem>(CL_MEM_OBJECT_ALLOCATION_FAILURE, code);
    cl_mem buffer = NEXT(clCreateBuffer)(context, flags, size, host, code);
    if (buffer != nullptr && (flags & CL_MEM_USE_HOST_PTR) != 0 && disguise::clings())
        NEXT(clRetainMemObject)(buffer);
    return buffer;
}

cl_mem create_image(cl_context context, cl_mem_flags flags, const cl_image_format* format,
                    const cl_image_desc* image, void* host, cl_int* code) {
    const std::size_t voxels = image->image_width * image->image_height * image->image_depth;
    if (!disguise::admits_image(*image)) return refusal<cl_mem>(CL_INVALID_IMAGE_SIZE, code);
    if (!admit({true, flags, voxels, host})) return refusal<cl_mem>(CL_MEM_OBJECT_ALLOCATION_FAILURE, code);
    return NEXT(clCreateImage)(context, flags, format, image, host, code);
}

/// Each program, its options, and the name of each kernel that runs, is appended to the file
/// VOLFILTER_TEST_LOG.
void log(const std::string& text) {
    if (const char* path = std::getenv("VOLFILTER_TEST_LOG"))
        std::ofstream(path, std::ios::app) << text << '\n';
}

cl_program create_program(cl_context context, cl_uint count, const char** parts, const size_t* lengths,
                          cl_int* code) {
    std::string text = disguise::preamble();
    for (cl_uint i = 0; i < count; ++i)
        text.append(parts[i], lengths != nullptr && lengths[i] > 0 ? lengths[i] : std::strlen(parts[i]));
    log(text);
    const char* whole = text.c_str();
    return NEXT(clCreateProgramWithSource)(context, 1, &whole, nullptr, code);
}

cl_int launch(cl_command_queue queue, cl_kernel kernel, cl_uint dimensions, const size_t* offset,
              const size_t* size, const size_t* group, cl_uint count, const cl_event* after,
              cl_event* event) {
    if (!disguise::admits_launch(kernel, dimensions, group)) return CL_INVALID_WORK_GROUP_SIZE;
    std::array<char, 256> name{};
    NEXT(clGetKernelInfo)(kernel, CL_KERNEL_FUNCTION_NAME, name.size() - 1, name.data(), nullptr);
    log(std::string("launched ") + name.data());
    count_launch();
    if (disguise::skips(queue, name.data()))
        return NEXT(clEnqueueMarkerWithWaitList)(queue, count, after, event);
    return NEXT(clEnqueueNDRangeKernel)(queue, kernel, dimensions, offset, size, group, count, after, event);
}

cl_int build_program(cl_program program, cl_uint count, const cl_device_id* devices, const char* options,
                     void(CL_CALLBACK* notify)(cl_program, void*), void* data) {
    std::string all = options != nullptr ? options : "";
    log("built with " + all);
    if (count > 0) all += disguise::build_options(devices[0]);
    return NEXT(clBuildProgram)(program, count, devices, all.c_str(), notify, data);
}

cl_int event_info(cl_event event, cl_event_info name, size_t size, void* value, size_t* size_back) {
    const cl_int code = NEXT(clGetEventInfo)(event, name, size, value, size_back);
    auto* status = static_cast<cl_int*>(value);
    if (name == CL_EVENT_COMMAND_EXECUTION_STATUS && event == failed_event && *status == CL_COMPLETE) {
        *status = CL_OUT_OF_RESOURCES;
        spoiled_queue = nullptr;
    }
    return code;
}

cl_int wait_for_events(cl_uint count, const cl_event* events) {
    const cl_int code = NEXT(clWaitForEvents)(count, events);
    const bool has_failed = std::count(events, events + count, failed_event.load()) > 0;
    return has_failed ? CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST : code;
}

}  // namespace

std::int64_t handles() {
    return references;
}

void forget_failed_command() {
    spoiled_queue = nullptr;
    if (cl_event event = failed_event.exchange(nullptr)) NEXT(clReleaseEvent)(event);
}

}  // namespace test::driver

// An indirect function spares spelling out the parameters.
#define HOOK(name, ...)                                                       \
    extern "C" decltype(&name) resolve_##name() {                             \
        using namespace test::driver;                                         \
        return &Hook<#name, decltype(name) __VA_OPT__(, ) __VA_ARGS__>::call; \
    }                                                                         \
    extern "C" __attribute__((ifunc("resolve_" #name), visibility("default"))) decltype(name) name;

HOOK(clBuildProgram, build_program)
HOOK(clCreateBuffer, create_buffer)
HOOK(clCreateImage, create_image)
HOOK(clCreateProgramWithSource, create_program)
HOOK(clEnqueueNDRangeKernel, launch)
HOOK(clGetDeviceInfo, disguise::device_info)
HOOK(clGetEventInfo, event_info)
HOOK(clWaitForEvents, wait_for_events)

HOOK(clCreateCommandQueue)
HOOK(clCreateContext)
HOOK(clCreateKernel)
HOOK(clCreateProgramWithBinary)
HOOK(clCreateSampler)
HOOK(clEnqueueCopyBuffer)
HOOK(clEnqueueCopyBufferRect)
HOOK(clEnqueueCopyBufferToImage)
HOOK(clEnqueueCopyImage)
HOOK(clEnqueueCopyImageToBuffer)
HOOK(clEnqueueFillBuffer)
HOOK(clEnqueueMapBuffer)
HOOK(clEnqueueMapImage)
HOOK(clEnqueueMarkerWithWaitList)
HOOK(clEnqueueReadBuffer)
HOOK(clEnqueueReadBufferRect)
HOOK(clEnqueueReadImage)
HOOK(clEnqueueUnmapMemObject)
HOOK(clEnqueueWriteBuffer)
HOOK(clEnqueueWriteBufferRect)
HOOK(clEnqueueWriteImage)
HOOK(clFinish)
HOOK(clFlush)
HOOK(clGetCommandQueueInfo)
HOOK(clGetDeviceIDs)
HOOK(clGetImageInfo)
HOOK(clGetKernelArgInfo)
HOOK(clGetKernelInfo)
HOOK(clGetKernelWorkGroupInfo)
HOOK(clGetMemObjectInfo)
HOOK(clGetPlatformIDs)
HOOK(clGetPlatformInfo)
HOOK(clGetProgramBuildInfo)
HOOK(clGetProgramInfo)
HOOK(clGetSupportedImageFormats)
HOOK(clSetEventCallback)
HOOK(clSetKernelArg)
HOOK(clSetMemObjectDestructorCallback)
HOOK(clReleaseCommandQueue)
HOOK(clReleaseContext)
HOOK(clReleaseEvent)
HOOK(clReleaseKernel)
HOOK(clReleaseMemObject)
HOOK(clReleaseProgram)
HOOK(clReleaseSampler)
HOOK(clRetainCommandQueue)
HOOK(clRetainContext)
HOOK(clRetainEvent)
HOOK(clRetainKernel)
HOOK(clRetainMemObject)
HOOK(clRetainProgram)
HOOK(clRetainSampler)
