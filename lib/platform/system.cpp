#include "platform/system.hpp"

#include <dlfcn.h>
#include <fcntl.h>
#include <fmt/core.h>
#include <pthread.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <fstream>
#include <list>
#include <mutex>
#include <utility>
#include <vector>

#include "core/text.hpp"
#include "platform/file.hpp"
#include "volfilter/error.hpp"

namespace volfilter::system {
namespace {

std::atomic<int> forks{0};

struct ExitActions {
    std::mutex mutex;
    std::vector<std::function<void()>> actions;
};

void run_exit_actions() {
    auto& all = per_process<ExitActions>();
    std::unique_lock lock(all.mutex);
    const std::vector<std::function<void()>> actions = std::exchange(all.actions, {});
    lock.unlock();
    for (const auto& action : actions) action();
}

// exit() destroys its own thread's thread-local objects before any static one, whenever that was made.
// atexit covers an exit from another thread, and a library that was loaded from one.
const bool hooks_installed = []() noexcept {
    struct Guard {
        ~Guard() { run_exit_actions(); }
    };
    if (gettid() == getpid()) {
        thread_local const Guard guard;
    }
    std::atexit(run_exit_actions);
    return pthread_atfork(nullptr, nullptr, [] { ++forks; }) == 0;
}();

/// The number after `key` at the start of a line; with no key, the file's first word.
std::optional<std::int64_t> number_in(const std::filesystem::path& file, std::string_view key = {}) {
    std::ifstream stream(file);
    for (std::string line; std::getline(stream, line);) {
        const std::vector<std::string_view> words = text::words(line);
        if (key.empty() && !words.empty()) return text::to_integer(words[0]);
        if (words.size() >= 2 && words[0] == key) return text::to_integer(words[1]);
    }
    return std::nullopt;
}

/// The least room under the limits of this process's control groups, version 1 or 2, and their parents.
std::int64_t container_room(std::int64_t room) {
    std::ifstream groups("/proc/self/cgroup");
    for (std::string line; std::getline(groups, line);) {
        const std::vector<std::string_view> fields = text::split(line, ':');
        if (fields.size() != 3 || (!fields[1].empty() && fields[1] != "memory")) continue;
        const bool v2 = fields[1].empty();
        for (std::filesystem::path group = fields[2];; group = group.parent_path()) {
            const auto folder = std::filesystem::path("/sys/fs/cgroup") / fields[1] / group.relative_path();
            if (const auto limit = number_in(folder / (v2 ? "memory.max" : "memory.limit_in_bytes"))) {
                const auto used = number_in(folder / "memory.stat", v2 ? "anon" : "total_rss");
                room = std::min(room, std::max<std::int64_t>(*limit - used.value_or(0), 0));
            }
            if (!group.has_relative_path()) break;
        }
    }
    return room;
}

}  // namespace

std::shared_ptr<std::byte> allocate(std::size_t bytes) {
    const auto refuse = [&] {
        return MemoryError(fmt::format("the host cannot allocate {} of memory", text::format_bytes(bytes)));
    };
    constexpr std::size_t alignment = 128;  // of the widest OpenCL type
    if (bytes < std::size_t{128} << 10) {
        void* block = std::aligned_alloc(alignment, (bytes / alignment + 1) * alignment);
        if (block == nullptr) throw refuse();
        return {static_cast<std::byte*>(std::memset(block, 0, bytes)), std::free};
    }
    void* pages = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (pages == MAP_FAILED) throw refuse();
    // Faulting in small pages takes longer than most filters do. This is only advice, so it may fail.
    madvise(pages, bytes, MADV_HUGEPAGE);
    return {static_cast<std::byte*>(pages), [bytes](std::byte* start) { munmap(start, bytes); }};
}

void prefer_huge_pages(void* start, std::size_t bytes) {
    constexpr std::size_t huge_page = 2 << 20;
    if (std::align(huge_page, huge_page, start, bytes) != nullptr)
        madvise(start, bytes / huge_page * huge_page, MADV_HUGEPAGE);
}

void offer_back(std::byte* block, std::size_t bytes) {
    madvise(block, bytes, MADV_FREE);
}

std::size_t available_memory() {
    const std::optional<std::int64_t> kibibytes = number_in("/proc/meminfo", "MemAvailable:");
    return container_room(kibibytes ? *kibibytes * 1024 : sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE));
}

int core_count() {
    cpu_set_t cores;
    if (sched_getaffinity(0, sizeof cores, &cores) == 0) return CPU_COUNT(&cores);
    return static_cast<int>(std::max(1L, sysconf(_SC_NPROCESSORS_ONLN)));
}

std::optional<std::string> environment(const char* name) {
    const char* value = std::getenv(name);
    if (value == nullptr || *value == '\0') return std::nullopt;
    return value;
}

std::optional<std::filesystem::path> user_cache_folder() {
    if (const auto folder = environment("XDG_CACHE_HOME")) return *folder;
    if (const auto home = environment("HOME")) return std::filesystem::path(*home) / ".cache";
    return std::nullopt;
}

std::filesystem::path scratch_folder(const std::string& chosen) {
    if (!chosen.empty()) return chosen;
    return environment("TMPDIR").value_or(access("/var/tmp", W_OK) == 0 ? "/var/tmp" : "/tmp");
}

bool has_room_to_spare(const std::filesystem::path& folder, std::uint64_t bytes) {
    std::error_code error;
    const std::uintmax_t available = std::filesystem::space(folder, error).available;
    return !error && access(folder.c_str(), W_OK) == 0 && bytes <= available / 2;
}

bool is_read_only(const std::filesystem::path& folder) {
    return access(folder.c_str(), W_OK) != 0 && (errno == EACCES || errno == EROFS || errno == EPERM);
}

bool can_hold_code(std::filesystem::path folder, std::size_t bytes) {
    std::error_code ignored;
    folder = std::filesystem::absolute(folder, ignored);
    while (!std::filesystem::exists(folder, ignored) && folder.has_relative_path())
        folder = folder.parent_path();
    struct statvfs disk {};
    if (statvfs(folder.c_str(), &disk) != 0 || (disk.f_flag & ST_NOEXEC) != 0) return false;
    rlimit limit{};
    if (getrlimit(RLIMIT_FSIZE, &limit) == 0) bytes = std::min<rlim_t>(bytes, limit.rlim_cur);
    // Only a trial shows a quota.
    try {
        File trial = File::scratch(folder);
        const bool fits = posix_fallocate(trial.descriptor(), 0, static_cast<off_t>(bytes)) == 0;
        trial.close();
        return fits;
    } catch (const FileError&) {
        return false;
    }
}

bool is_loaded(const char* library) {
    void* handle = dlopen(library, RTLD_LAZY | RTLD_NOLOAD);
    return handle != nullptr && dlclose(handle) == 0;
}

// getenv takes the first match. So a copy of the list goes in with the entry at its head, and afterwards the
// list begins one place later. A reader sees a whole list at any moment, since none is ever freed.
ScopedVariable::ScopedVariable(const char* name, const std::string& value) {
    struct Lists {
        std::mutex mutex;
        std::list<std::pair<std::string, std::vector<char*>>> all;
    };
    auto& lists = per_process<Lists>();
    const std::lock_guard lock(lists.mutex);
    auto& [entry, list] = lists.all.emplace_back(fmt::format("{}={}", name, value), 0);
    list.push_back(entry_ = entry.data());
    for (char** other = environ; other != nullptr && *other != nullptr; ++other) list.push_back(*other);
    list.push_back(nullptr);
    std::atomic_ref<char**>{environ}.store(list.data());
}

ScopedVariable::~ScopedVariable() {
    if (environ != nullptr && *environ == entry_) std::atomic_ref<char**>{environ}.store(environ + 1);
}

bool is_terminal(int descriptor) {
    return isatty(descriptor) == 1;
}

void before_exit(std::function<void()> action) {
    auto& all = per_process<ExitActions>();
    const std::lock_guard lock(all.mutex);
    all.actions.push_back(std::move(action));
}

int fork_depth() {
    return forks;
}

}  // namespace volfilter::system
