#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <string>

/// Memory, processes and folders.
namespace volfilter::system {

/// Zeroed, aligned memory. Large blocks go back to the system as soon as they are released.
std::shared_ptr<std::byte> allocate(std::size_t bytes);

/// Asks for large pages for memory that has not been touched yet, as `allocate` does for its own.
void prefer_huge_pages(void* start, std::size_t bytes);

/// Lets the system take the pages of a large block from `allocate`, should it need them before they are next
/// written.
void offer_back(std::byte* block, std::size_t bytes);

/// Bytes that this process could take without swapping or breaking its container's limit.
std::size_t available_memory();

/// Cores that this process may run on.
int core_count();

/// Empty if the variable is not set, or is set to nothing.
std::optional<std::string> environment(const char* name);

/// Empty if there is no home folder.
std::optional<std::filesystem::path> user_cache_folder();

/// A folder for large temporary files, on disk rather than in memory where the system tells them apart:
/// `chosen`, unless that is empty.
std::filesystem::path scratch_folder(const std::string& chosen = {});

/// Whether the disk of a scratch folder could take so many bytes and still be at least half as free.
bool has_room_to_spare(const std::filesystem::path& folder, std::uint64_t bytes);

/// Whether a folder exists, and this process may not write in it.
bool is_read_only(const std::filesystem::path& folder);

/// Whether so many bytes can be written in a folder, which need not exist yet, and then loaded as a library.
bool can_hold_code(std::filesystem::path folder, std::size_t bytes);

/// Whether a shared library is in this process already.
bool is_loaded(const char* library);

/// Sets a variable of the environment for as long as it lives. Unlike setenv, it is safe while other threads
/// read the environment. It takes memory for good.
class ScopedVariable {
public:
    ScopedVariable(const char* name, const std::string& value);
    ~ScopedVariable();
    ScopedVariable(const ScopedVariable&) = delete;
    ScopedVariable& operator=(const ScopedVariable&) = delete;

private:
    char* entry_;
};

bool is_terminal(int descriptor);

/// Runs `action` when this process exits, before static objects (an OpenCL compiler's too) are destroyed.
/// A forked child does not inherit it.
void before_exit(std::function<void()> action);

/// The number of forks between the program's start and this process.
int fork_depth();

/// One T for this process, never destroyed. A forked child, which inherits no threads, gets a new one.
template <class T>
T& per_process() {
    struct Slot {
        int depth = fork_depth();
        T value;
        Slot* earlier = nullptr;
    };
    static std::atomic<Slot*> current{nullptr};
    static std::atomic<Slot*> latest{nullptr};  // of all that were made, so that leak checkers find them
    Slot* slot = current.load();
    while (slot == nullptr || slot->depth != fork_depth()) {
        // The loser of a race stays allocated: its constructor may have registered it somewhere.
        auto* fresh = new Slot;
        fresh->earlier = latest.exchange(fresh);
        if (current.compare_exchange_strong(slot, fresh)) slot = fresh;
    }
    return slot->value;
}

}  // namespace volfilter::system
