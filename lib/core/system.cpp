#include "core/system.hpp"

#include <fmt/core.h>
#include <pthread.h>
#include <sched.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstdlib>
#include <cstring>
#include <fstream>
#include <mutex>
#include <utility>
#include <vector>

#include "core/text.hpp"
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

bool can_write_in(std::filesystem::path folder) {
    std::error_code ignored;
    folder = std::filesystem::absolute(folder, ignored);
    while (!std::filesystem::exists(folder, ignored) && folder.has_relative_path())
        folder = folder.parent_path();
    // access() says yes to the superuser in folders, such as /proc, where nothing can be made.
    std::string trial = (folder / ".volfilter-XXXXXX").string();
    return mkdtemp(trial.data()) != nullptr && rmdir(trial.c_str()) == 0;
}

std::optional<std::filesystem::path> make_temporary_folder() {
    std::string name = (scratch_folder() / "volfilter-XXXXXX").string();
    if (mkdtemp(name.data()) == nullptr) return std::nullopt;
    return name;
}

void set_environment(const char* name, const std::string& value) {
    setenv(name, value.c_str(), 1);
}

bool is_terminal(int descriptor) {
    return isatty(descriptor) == 1;
}

void on_interrupt(void (*handler)(int)) {
    struct sigaction action {};
    action.sa_handler = handler;
    action.sa_flags = SA_RESETHAND | SA_RESTART;
    for (const int number : {SIGINT, SIGTERM, SIGHUP}) {
        struct sigaction before {};
        sigaction(number, nullptr, &before);
        if (number != SIGHUP || before.sa_handler != SIG_IGN) sigaction(number, &action, nullptr);  // nohup
    }
    std::signal(SIGPIPE, SIG_IGN);
    std::signal(SIGXFSZ, SIG_IGN);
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
