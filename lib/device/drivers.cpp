#include "device/drivers.hpp"

#include <dlfcn.h>
#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "core/text.hpp"
#include "device/opencl.hpp"
#include "platform/file.hpp"
#include "platform/system.hpp"

namespace volfilter::detail {
namespace fs = std::filesystem;
namespace {

/// Empty if it gives a device. The calls are those of the extension cl_khr_icd.
std::string fault_of_library(const std::string& library) {
    void* handle =
        dlopen(library.c_str(), RTLD_LAZY | RTLD_LOCAL);  // never closed: it may have begun threads
    if (handle == nullptr) return fmt::format("it cannot be loaded: {}", dlerror());
    const auto address_of =
        reinterpret_cast<void* (*)(const char*)>(dlsym(handle, "clGetExtensionFunctionAddress"));
    const auto list = reinterpret_cast<decltype(&clGetPlatformIDs)>(
        address_of != nullptr ? address_of("clIcdGetPlatformIDsKHR") : nullptr);
    if (list == nullptr) return fmt::format("{} is no OpenCL driver", library);
    cl_uint count = 0;
    cl_platform_id platform = nullptr;
    if (list(0, nullptr, &count) != CL_SUCCESS || count == 0 || list(1, &platform, nullptr) != CL_SUCCESS)
        return fmt::format("{} loads, but finds no hardware or kernel module of its own", library);

    std::vector<cl::Platform> taken;
    cl::Platform::get(&taken);
    if (std::ranges::none_of(taken, [&](const cl::Platform& one) { return one() == platform; }))
        return fmt::format("{} loads, but this system's OpenCL loader does not take it", library);
    count = 0;
    const cl_int code = clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 0, nullptr, &count);
    if (code == CL_SUCCESS && count > 0) return {};
    if (code == CL_SUCCESS || code == CL_DEVICE_NOT_FOUND)
        return fmt::format("{} loads, but offers no device", library);
    return device_error(code, "clGetDeviceIDs", library).what();
}

std::string fault_of_registration(const fs::path& file) {
    try {
        const std::string content = read_small_file(file, 4096);
        const std::string library = content.substr(0, content.find('\n'));
        if (text::trim(library).empty()) return "it names no library";
        if (library.ends_with('\r'))
            return "its line ends in CRLF, which the loader takes for part of the name";
        return fault_of_library(library);
    } catch (const FileError& error) {
        return error.what();
    }
}

}  // namespace

// The variables are those of the two loaders in use, Khronos's and ocl-icd.
std::vector<DriverFault> driver_faults() {
    std::vector<DriverFault> faults;
    const auto note = [&](std::string registration, std::string reason) {
        if (!reason.empty()) faults.push_back({std::move(registration), std::move(reason)});
    };
    const std::string libraries = system::environment("OCL_ICD_FILENAMES").value_or("");
    for (const std::string_view library : text::split(libraries, ':')) {
        if (!library.empty()) note("OCL_ICD_FILENAMES", fault_of_library(std::string(library)));
    }
    const fs::path usual = system::environment("OPENCL_VENDOR_PATH").value_or("/etc/OpenCL/vendors");
    const fs::path chosen = system::environment("OCL_ICD_VENDORS").value_or(usual);
    std::error_code error;
    if (chosen.extension() == ".icd") {
        note(chosen, fault_of_registration(fs::exists(usual / chosen, error) ? usual / chosen : chosen));
    } else if (chosen != usual && !fs::is_directory(chosen, error)) {
        note("OCL_ICD_VENDORS", fault_of_library(chosen));
    }
    std::set<fs::path> files;
    for (fs::directory_iterator entry(chosen, error), end; !error && entry != end; entry.increment(error)) {
        if (entry->path().extension() == ".icd") files.insert(entry->path());
    }
    for (const fs::path& file : files) note(file, fault_of_registration(file));
    return faults;
}

}  // namespace volfilter::detail
