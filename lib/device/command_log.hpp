#pragma once

#include <memory>
#include <mutex>
#include <vector>

struct _cl_event;

namespace volfilter::detail {

/// The commands of a run whose futures nobody keeps. Only a command's own event need tell that it has failed,
/// and those behind it may still run, on whatever it left. So no wait succeeds before the log is checked.
class CommandLog {
public:
    /// While it lives, this thread's commands go into the log.
    class Scope {
    public:
        explicit Scope(std::shared_ptr<CommandLog> log);
        ~Scope();
        Scope(const Scope&) = delete;
        Scope& operator=(const Scope&) = delete;

    private:
        std::shared_ptr<CommandLog> outer_;
    };

    /// Null outside a scope.
    static const std::shared_ptr<CommandLog>& current();
    /// Adds a command that `call` has just enqueued to the current log, if there is one.
    static void note(_cl_event* event, const char* call);

    /// Throws if a command has failed, now and at every later call. Forgets those that have ended well.
    void check();

private:
    struct Entry {
        std::shared_ptr<_cl_event> event;
        const char* call;
    };

    std::mutex mutex_;
    std::vector<Entry> entries_;
};

}  // namespace volfilter::detail
