#include "driver/disguise.hpp"

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <functional>
#include <numeric>

#include "driver/next.hpp"

namespace test::driver::disguise {
namespace {

constexpr cl_ulong most_bytes = 256 << 10;
constexpr cl_ulong most_local_bytes = 16 << 10;
constexpr size_t most_side = 32;
constexpr size_t most_group = 64;

bool wears(const char* word) {
    static const char* const words = std::getenv("VOLFILTER_TEST_DISGUISE");
    return words != nullptr && std::strstr(words, word) != nullptr;
}

template <class T>
void answer(void* value, T with) {
    std::memcpy(value, &with, sizeof with);
}

void blank_out(char* extensions, const char* name) {
    if (char* found = std::strstr(extensions, name)) std::fill_n(found, std::strlen(name), ' ');
}

void shrink(cl_device_info name, void* value) {
    switch (name) {
        case CL_DEVICE_LOCAL_MEM_SIZE: return answer(value, most_local_bytes);
        case CL_DEVICE_MAX_WORK_GROUP_SIZE: return answer(value, most_group);
        case CL_DEVICE_IMAGE3D_MAX_WIDTH:
        case CL_DEVICE_IMAGE3D_MAX_HEIGHT:
        case CL_DEVICE_IMAGE3D_MAX_DEPTH: return answer(value, most_side);
        default: break;
    }
}

}  // namespace

cl_int device_info(cl_device_id device, cl_device_info name, size_t size, void* value, size_t* size_back) {
    const cl_int code = NEXT(clGetDeviceInfo)(device, name, size, value, size_back);
    if (code != CL_SUCCESS || value == nullptr) return code;
    if (name == CL_DRIVER_VERSION && wears("untested")) answer(value, '0');
    if (wears("small")) shrink(name, value);
    if (name == CL_DEVICE_MAX_MEM_ALLOC_SIZE && wears("little-memory")) answer(value, most_bytes);
    if (name == CL_DEVICE_GLOBAL_MEM_SIZE && wears("little-memory")) answer(value, 16 * most_bytes);
    if (wears("cpu") || wears("gpu")) {
        if (name == CL_DEVICE_TYPE)
            answer<cl_device_type>(value, wears("cpu") ? CL_DEVICE_TYPE_CPU : CL_DEVICE_TYPE_GPU);
        if (name == CL_DEVICE_HOST_UNIFIED_MEMORY) answer<cl_bool>(value, wears("cpu"));
    }
    if (name == CL_DEVICE_IMAGE_SUPPORT && wears("no-images")) answer<cl_bool>(value, CL_FALSE);
    if (name == CL_DEVICE_DOUBLE_FP_CONFIG && wears("no-doubles")) answer<cl_device_fp_config>(value, 0);
    if (name == CL_DEVICE_EXTENSIONS) {
        if (wears("no-3d-writes")) blank_out(static_cast<char*>(value), "cl_khr_3d_image_writes");
        if (wears("no-doubles")) blank_out(static_cast<char*>(value), "cl_khr_fp64");
    }
    return code;
}

bool admits_buffer(size_t bytes) {
    return !wears("little-memory") || bytes <= most_bytes;
}

bool admits_image(const cl_image_desc& image) {
    const size_t side = std::max({image.image_width, image.image_height, image.image_depth});
    return !wears("no-images") && (!wears("small") || side <= most_side);
}

bool admits_launch(cl_kernel kernel, cl_uint dimensions, const size_t* group) {
    if (!wears("small")) return true;
    cl_ulong local_bytes = 0;
    NEXT(clGetKernelWorkGroupInfo)
    (kernel, nullptr, CL_KERNEL_LOCAL_MEM_SIZE, sizeof local_bytes, &local_bytes, nullptr);
    return local_bytes <= most_local_bytes &&
           (group == nullptr ||
            std::accumulate(group, group + dimensions, size_t{1}, std::multiplies()) <= most_group);
}

bool clings() {
    return wears("clings");
}

bool skips(cl_command_queue queue, const char* kernel) {
    if (std::strcmp(kernel, "voxelwise") != 0 || !(wears("lazy") || wears("crashes"))) return false;
    cl_device_id device = nullptr;
    NEXT(clGetCommandQueueInfo)(queue, CL_QUEUE_DEVICE, sizeof(cl_device_id), &device, nullptr);
    std::string name(256, '\0');
    NEXT(clGetDeviceInfo)(device, CL_DEVICE_NAME, name.size(), name.data(), nullptr);
    if (name.starts_with("basic") || name.starts_with("cpu-minimal")) return false;
    if (wears("crashes")) std::abort();
    return true;
}

// The optimiser of Intel's CPU runtime 2026.2 crashes on the median for a small GPU, which no run gives it.
std::string build_options(cl_device_id device) {
    if (!wears("gpu") || !wears("small")) return {};
    std::string extensions(1 << 14, '\0');
    NEXT(clGetDeviceInfo)(device, CL_DEVICE_EXTENSIONS, extensions.size(), extensions.data(), nullptr);
    return extensions.find("cl_intel_vec_len_hint") == std::string::npos ? "" : " -cl-opt-disable";
}

std::string preamble() {
    std::string text;
    const auto forbid = [&](const std::string& name) {
        text += "#undef " + name + "\n#define " + name + " this_device_has_no_" + name + "\n";
    };
    if (wears("no-images")) {
        text += "#undef __IMAGE_SUPPORT__\n";
        for (const char* name : {"image3d_t", "sampler_t"}) forbid(name);
    }
    if (wears("no-3d-writes")) {
        text += "#undef cl_khr_3d_image_writes\n";
        for (const char* name : {"write_imagef", "write_imagei", "write_imageui"}) forbid(name);
    }
    if (wears("no-doubles")) {
        text += "#undef cl_khr_fp64\n";
        for (const char* lanes : {"", "2", "3", "4", "8", "16"}) forbid(std::string("double") + lanes);
    }
    return text.empty() ? text : text + "#line 1\n";
}

}  // namespace test::driver::disguise
