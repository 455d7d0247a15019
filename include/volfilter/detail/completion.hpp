#pragma once

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <exception>
#include <functional>
#include <memory>
#include <mutex>
#include <vector>

#include "volfilter/error.hpp"

struct _cl_event;  // NOLINT(bugprone-reserved-identifier)

#pragma GCC visibility push(default)
namespace volfilter {

/// Runs a task soon, somewhere of the caller's choosing, such as a GUI's event loop. It is called from a
/// thread of the library's.
using Executor = std::function<void(std::function<void()>)>;

namespace detail {

/// The part of a future that does not depend on its value.
class Completion : public std::enable_shared_from_this<Completion> {
public:
    Completion();
    virtual ~Completion() = default;

    bool ready();
    virtual void wait();
    bool wait_for(std::chrono::duration<double> timeout);
    /// Once ready: throws the failure, if there was one.
    void rethrow() const;

    void cancel();
    bool cancel_requested() const { return cancel_requested_; }
    /// Until this is finished, cancelling it cancels `causes` too.
    void depend_on(std::vector<std::shared_ptr<Completion>> causes);

    /// What becomes of work that succeeds though it was asked to stop. A run that has put its output in place
    /// must not claim otherwise.
    enum class LateCancel { fail, ignore };

    /// Only the first call counts.
    void finish(std::exception_ptr failure = nullptr, LateCancel late_cancel = LateCancel::fail);
    /// `listener` runs on the thread that finishes this, or at once, and must neither block nor throw.
    virtual void on_finish(std::function<void(const std::exception_ptr&)> listener);

    virtual _cl_event* event() const { return nullptr; }

protected:
    /// Looks at work that does not call `finish` by itself.
    virtual void poll() {}
    bool finished() const { return finished_; }

private:
    /// The threads that would finish this do not exist in a forked child.
    void require_same_process() const;

    int fork_depth_;
    std::mutex mutex_;
    std::condition_variable changed_;
    std::atomic<bool> finished_{false};
    std::atomic<bool> cancel_requested_{false};
    std::exception_ptr failure_;
    std::vector<std::function<void(const std::exception_ptr&)>> listeners_;
    std::vector<std::shared_ptr<Completion>> causes_;
};

/// Runs `body` after `cause` has succeeded. Ends with it, or with the completion that it returns.
std::shared_ptr<Completion> chain(const std::shared_ptr<Completion>& cause, Executor executor,
                                  std::function<std::shared_ptr<Completion>()> body);

std::shared_ptr<Completion> join(std::vector<std::shared_ptr<Completion>> parts);

}  // namespace detail
}  // namespace volfilter
#pragma GCC visibility pop
