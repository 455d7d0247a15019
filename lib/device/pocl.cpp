#include "device/pocl.hpp"

#include <fcntl.h>
#include <fmt/core.h>

#include <cerrno>
#include <chrono>
#include <mutex>
#include <optional>
#include <thread>

#include "core/cancelling.hpp"
#include "device/programs/disk_cache.hpp"
#include "platform/system.hpp"
#include "platform/workshop.hpp"
#include "volfilter/error.hpp"

namespace volfilter::detail::pocl {
namespace fs = std::filesystem;
namespace {

/// One program takes POCL up to 2 MiB while it is compiled, and a tenth of that afterwards.
constexpr std::size_t room_for_a_program = 4 << 20;
constexpr std::size_t room_to_start = 16 << 20;

struct Cache {
    using Clock = std::chrono::steady_clock;

    std::mutex mutex;
    std::optional<Workshop> temporary;
    Clock::time_point has_room_until;
};

/// As in pocl_cache_init_topdir. With no home, it would take /tmp/pocl, where any user can leave code for it.
std::optional<fs::path> own_folder() {
    if (const auto chosen = system::environment("POCL_CACHE_DIR")) return *chosen;
    const std::optional<fs::path> user = system::user_cache_folder();
    return user ? std::optional(*user / "pocl/kcache") : std::nullopt;
}

bool is_usable(const fs::path& folder) {
    return system::can_hold_code(folder, room_to_start);
}

/// Leaves it empty if there is no place for one.
void make_temporary(std::optional<Workshop>& temporary,
                    const fs::path& preferred = system::scratch_folder()) {
    for (const fs::path& folder : {preferred, system::scratch_folder(), fs::path("/var/tmp"),
                                   fs::path("/tmp"), fs::path("/dev/shm")}) {
        Workshop::clear_dead(folder);
        if (!is_usable(folder)) continue;
        try {
            temporary.emplace(fs::absolute(folder), "POCL's cache");
            return;
        } catch (const FileError&) {  // NOLINT(bugprone-empty-catch): the next may do
        }
    }
}

std::optional<fs::path> folder_with_room() {
    Cache& cache = system::per_process<Cache>();
    const std::lock_guard lock(cache.mutex);
    const auto now = Cache::Clock::now();
    std::optional<fs::path> folder = cache.temporary ? cache.temporary->work() : own_folder();
    if (!folder || now < cache.has_room_until) return folder;
    if (!system::can_hold_code(*folder, room_for_a_program)) {
        throw DeviceError(
            fmt::format("POCL cannot compile, since {} is full or read-only; make room there, or start with "
                        "POCL_CACHE_DIR set to another folder",
                        folder->string()));
    }
    cache.has_room_until = now + std::chrono::seconds(1);
    return folder;
}

/// The versions whose binaries are known to be as the functions below take them.
bool has_known_binaries(const DeviceInfo& device) {
    return drives(device) && device.kind == DeviceKind::cpu && device.driver.find_first_of("34567") == 0 &&
           device.driver.find('.') == 1;
}

/// Of its file's name. That is the first file, after a short header.
std::size_t place_of_bitcode(std::string_view binary) {
    return binary.substr(0, 256).find("/program.bc");
}

}  // namespace

bool drives(const DeviceInfo& device) {
    return device.platform == "Portable Computing Language";
}

void start_with_usable_cache(const std::function<void()>& start) {
    Cache& cache = system::per_process<Cache>();
    const std::lock_guard lock(cache.mutex);
    const std::optional<fs::path> own = own_folder();
    // It reads the variable once, and the application may have started it.
    if (system::is_loaded("libpocl.so.2")) return start();
    if (own && is_usable(*own)) {
        cache.has_room_until = Cache::Clock::now() + std::chrono::seconds(1);
    } else if (!cache.temporary) {
        make_temporary(cache.temporary);
    }
    if (!cache.temporary) return start();
    {
        const system::ScopedVariable variable("POCL_CACHE_DIR", cache.temporary->work());
        start();
    }
    system::before_exit([&cache] {  // after the devices' own, which wait for their kernels
        const std::lock_guard ending(cache.mutex);
        cache.temporary.reset();
    });
}

void use_temporary_cache(const fs::path& preferred) {
    Cache& cache = system::per_process<Cache>();
    const std::lock_guard lock(cache.mutex);
    std::error_code ignored;
    fs::create_directories(preferred, ignored);
    make_temporary(cache.temporary, preferred);
}

bool holds_kernel(const DeviceInfo& device, std::string_view binary, const std::string& kernel) {
    return !has_known_binaries(device) || (place_of_bitcode(binary) != std::string::npos &&
                                           binary.find("/" + kernel + ".so") != std::string::npos);
}

void hide_bitcode(const DeviceInfo& device, std::string& binary) {
    const std::size_t place = place_of_bitcode(binary);
    if (has_known_binaries(device) && place != std::string::npos) binary[place + 1] = '_';
}

Building::Building(const DeviceInfo& device, std::string_view program_key,
                   const std::function<bool()>& is_needless) {
    if (!drives(device)) return;
    const std::optional<fs::path> folder = folder_with_room();
    if (!folder) return;
    lock_ = File(::open((*folder / "volfilter.lock").c_str(), O_CREAT | O_RDWR | O_CLOEXEC, 0666), {});
    const auto byte = std::stol(disk_cache::digest(program_key).substr(0, 7), nullptr, 16);
    const struct flock one {
        .l_type = F_WRLCK, .l_whence = SEEK_SET, .l_start = byte, .l_len = 1, .l_pid = 0
    };
    // Its holder may have been suspended.
    const auto limit = Cache::Clock::now() + std::chrono::minutes(1);
    while (fcntl(lock_.descriptor(), F_OFD_SETLK, &one) != 0 && errno == EAGAIN &&
           Cache::Clock::now() < limit && !(is_needless && is_needless())) {
        std::this_thread::sleep_for(std::chrono::milliseconds(1));
        CancelScope::poll();
    }
}

/// Closing is not enough, as a child that was forked meanwhile has the file open too.
Building::~Building() {
    const struct flock all { .l_type = F_UNLCK, .l_whence = SEEK_SET, .l_start = 0, .l_len = 0, .l_pid = 0 };
    if (lock_.descriptor() >= 0) fcntl(lock_.descriptor(), F_OFD_SETLK, &all);
}

std::string distinguishing_options(int context_number, std::string_view program_key) {
    return fmt::format(" -DVF_PROGRAM_{}_{}", context_number, disk_cache::digest(program_key));
}

}  // namespace volfilter::detail::pocl
