#include "device/drivers.hpp"

#include <dlfcn.h>
#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "core/text.hpp"
#include "device/installation.hpp"
#include "device/opencl.hpp"
#include "platform/file.hpp"
#include "platform/system.hpp"

// Under the extension cl_khr_icd, each object of a driver points to that driver's functions, and the loader
// only passes calls on. So it also serves a driver that was loaded here, and no variable has to be set.
namespace volfilter::detail {
namespace fs = std::filesystem;
namespace {

using Platforms = std::vector<cl_platform_id>;

struct Driver {
    std::string registration;
    std::string library;
    /// Why it gives no device, as far as that is known.
    std::string fault{};
    Platforms platforms{};
};

Driver registered_in(const fs::path& file) {
    Driver driver{file, {}};
    try {
        const std::string content = read_small_file(file, 4096);
        driver.library = content.substr(0, content.find('\n'));
        if (text::trim(driver.library).empty()) {
            driver.fault = "it names no library";
        } else if (driver.library.ends_with('\r')) {
            driver.fault = "its line ends in CRLF, which the loader takes for part of the name";
        }
    } catch (const FileError& error) {
        driver.fault = error.what();
    }
    return driver;
}

std::vector<Driver> registered_under(const fs::path& folder) {
    std::set<fs::path> files;
    std::error_code error;
    for (fs::directory_iterator entry(folder, error), end; !error && entry != end; entry.increment(error)) {
        if (entry->path().extension() == ".icd") files.insert(entry->path());
    }
    std::vector<Driver> drivers;
    std::ranges::transform(files, std::back_inserter(drivers), registered_in);
    return drivers;
}

/// The variables are those of the two loaders in use, Khronos's and ocl-icd.
std::vector<Driver> drivers_of_loader() {
    const fs::path usual = system::environment("OPENCL_VENDOR_PATH").value_or("/etc/OpenCL/vendors");
    const fs::path chosen = system::environment("OCL_ICD_VENDORS").value_or(usual);
    std::error_code error;
    if (chosen.extension() == ".icd")
        return {registered_in(fs::exists(usual / chosen, error) ? usual / chosen : chosen)};
    if (chosen != usual && !fs::is_directory(chosen, error)) return {{"OCL_ICD_VENDORS", chosen}};
    return registered_under(chosen);
}

/// ocl-icd does not know OCL_ICD_FILENAMES, and only conda's own build of it knows conda's folder.
std::vector<Driver> drivers_beyond_loader(const Installation& installation) {
    std::vector<Driver> drivers;
    if (!system::environment("OCL_ICD_VENDORS")) drivers = registered_under(installation.conda_vendors());
    // Intel's packages for pip register the placeholder that conda would have replaced.
    std::erase_if(drivers, [](const Driver& driver) { return driver.library.starts_with("/opt/anaconda1"); });
    const std::string libraries = system::environment("OCL_ICD_FILENAMES").value_or("");
    for (const std::string_view library : text::split(libraries, ':')) {
        if (!library.empty()) drivers.push_back({"OCL_ICD_FILENAMES", std::string(library)});
    }
    return drivers;
}

/// A driver for version 2 of the extension has a tag at the start of its table of functions. A loader that
/// knows the tag looks for a table that it gave to the driver, and crashes if there is none.
void complete_dispatch(cl_platform_id platform, void* (*address_of)(const char*)) {
    constexpr std::uint64_t tag = 0x4F50'454E'434C'3331;                      // CL_ICD2_TAG_KHR
    const auto* tables = reinterpret_cast<std::uintptr_t* const*>(platform);  // its own, and the loader's
    if (tables[0][0] != tag || tables[1] != nullptr) return;
    if (void* set = address_of("clIcdSetPlatformDispatchDataKHR"))
        reinterpret_cast<cl_int (*)(cl_platform_id, void*)>(set)(platform, tables[0]);
}

/// Gives it its platforms, or a fault. It is never closed, as it may have begun threads.
void load(Driver& driver) {
    if (!driver.fault.empty()) return;
    void* handle = dlopen(driver.library.c_str(), RTLD_LAZY | RTLD_LOCAL);
    if (handle == nullptr) {
        driver.fault = fmt::format("it cannot be loaded: {}", dlerror());
        return;
    }
    const auto address_of =
        reinterpret_cast<void* (*)(const char*)>(dlsym(handle, "clGetExtensionFunctionAddress"));
    const auto list = reinterpret_cast<decltype(&clGetPlatformIDs)>(
        address_of != nullptr ? address_of("clIcdGetPlatformIDsKHR") : nullptr);
    if (list == nullptr) {
        driver.fault = fmt::format("{} is no OpenCL driver", driver.library);
        return;
    }
    cl_uint count = 0;
    if (list(0, nullptr, &count) == CL_SUCCESS) driver.platforms.resize(count);
    if (driver.platforms.empty() || list(count, driver.platforms.data(), nullptr) != CL_SUCCESS) {
        driver.platforms.clear();
        driver.fault =
            fmt::format("{} loads, but finds no hardware or kernel module of its own", driver.library);
    }
    for (cl_platform_id platform : driver.platforms) complete_dispatch(platform, address_of);
}

Platforms platforms_of_loader() {
    cl_uint count = 0;
    const cl_int found = clGetPlatformIDs(0, nullptr, &count);
    if (found == CL_PLATFORM_NOT_FOUND_KHR || (found == CL_SUCCESS && count == 0)) return {};
    check(found, "clGetPlatformIDs");
    Platforms platforms(count);
    check(clGetPlatformIDs(count, platforms.data(), nullptr), "clGetPlatformIDs");
    return platforms;
}

/// None if that fails: one broken driver, such as a GPU's with its card removed, must not hide the others.
std::vector<cl_device_id> devices_of(cl_platform_id platform, cl_device_type type) {
    cl_uint count = 0;
    if (clGetDeviceIDs(platform, type, 0, nullptr, &count) != CL_SUCCESS || count == 0) return {};
    std::vector<cl_device_id> devices(count);
    if (clGetDeviceIDs(platform, type, count, devices.data(), nullptr) != CL_SUCCESS) return {};
    return devices;
}

bool is_cpu_runtime(cl_platform_id platform) {
    const std::string name = cl::Platform(platform).getInfo<CL_PLATFORM_NAME>();
    return (name == "Portable Computing Language" || name == "Intel(R) OpenCL") &&
           !devices_of(platform, CL_DEVICE_TYPE_CPU).empty();
}

/// Its run path has empty entries, so the system would look in the current folder for whichever of these is
/// not loaded yet.
void load_needs_of_cpu_runtime() {
    for (const char* library : {"libdl.so.2", "libpthread.so.0", "librt.so.1", "libz.so.1"})
        dlopen(library, RTLD_LAZY | RTLD_LOCAL);
}

struct Started {
    Platforms platforms;
    /// Those that were loaded here.
    std::vector<Driver> drivers;
};

Started start_drivers() {
    Started started{platforms_of_loader(), {}};
    const auto add = [&](Driver driver) {
        load(driver);
        for (cl_platform_id platform : driver.platforms) {
            if (std::ranges::count(started.platforms, platform) == 0) started.platforms.push_back(platform);
        }
        started.drivers.push_back(std::move(driver));
    };
    const Installation installation;
    std::ranges::for_each(drivers_beyond_loader(installation), add);
    // A second driver would only offer the same cores again.
    const fs::path runtime = installation.cpu_runtime();
    if (!runtime.empty() && std::ranges::none_of(started.platforms, is_cpu_runtime)) {
        load_needs_of_cpu_runtime();
        add({"intel-opencl-rt", runtime});
    }
    return started;
}

/// Of a driver that has loaded. Empty if it gives a device.
std::string fault_of_loaded(const Driver& driver, const Platforms& taken) {
    cl_platform_id platform = driver.platforms.front();
    if (std::ranges::count(taken, platform) == 0)
        return fmt::format("{} loads, but this system's OpenCL loader does not take it", driver.library);
    cl_uint count = 0;
    const cl_int code = clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 0, nullptr, &count);
    if (code == CL_SUCCESS && count > 0) return {};
    if (code == CL_SUCCESS || code == CL_DEVICE_NOT_FOUND)
        return fmt::format("{} loads, but offers no device", driver.library);
    return device_error(code, "clGetDeviceIDs", driver.library).what();
}

}  // namespace

std::vector<cl_device_id> offered_devices() {
    std::vector<cl_device_id> devices;
    for (cl_platform_id platform : start_drivers().platforms)
        std::ranges::copy(devices_of(platform, CL_DEVICE_TYPE_ALL), std::back_inserter(devices));
    return devices;
}

std::vector<DriverFault> driver_faults() {
    Started started = start_drivers();
    for (Driver& driver : drivers_of_loader()) {
        load(driver);
        started.drivers.push_back(std::move(driver));
    }
    std::vector<DriverFault> faults;
    for (const Driver& driver : started.drivers) {
        std::string reason = driver.fault.empty() ? fault_of_loaded(driver, started.platforms) : driver.fault;
        if (!reason.empty()) faults.push_back({driver.registration, std::move(reason)});
    }
    return faults;
}

}  // namespace volfilter::detail
