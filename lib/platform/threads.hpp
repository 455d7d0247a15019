#pragma once

#include <cstdint>
#include <functional>

namespace volfilter {

/// Runs `task`, which must not throw, on one of the library's threads.
void run_in_background(std::function<void()> task);

/// The same for long work, which has threads of its own so that it never holds up short tasks.
void run_job_in_background(std::function<void()> job);

/// The same for a frame that someone waits for, so that it never waits behind such work.
void run_frame_in_background(std::function<void()> job);

/// Whether this is one of the threads of those.
bool is_in_background();

/// Calls `body` for 0 to count - 1 on this thread and, as they come free, on the library's.
/// Rethrows the first exception, after all calls that began have ended.
void parallel_for(std::int64_t count, const std::function<void(std::int64_t)>& body);

/// Tells the library's threads, if this is one of them, that it is waiting for another task. Another
/// thread stands in, so tasks that wait for tasks cannot starve each other.
class BlockingScope {
public:
    /// A job that waits for a device keeps its place, or every queued job would begin and take its memory.
    enum class For { task, device };

    explicit BlockingScope(For awaited = For::task);
    ~BlockingScope();
    BlockingScope(const BlockingScope&) = delete;
    BlockingScope& operator=(const BlockingScope&) = delete;

private:
    bool counted_;
};

/// True once the process has begun to exit. Background work stops at its next chance.
bool exiting();

}  // namespace volfilter
