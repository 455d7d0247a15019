#pragma once

#include <chrono>
#include <functional>

namespace volfilter {

/// Lets long work on this thread stop early, however far it is from the run that it belongs to.
class CancelScope {
public:
    /// `check` throws if the work is to stop. An empty one shields the work from an outer scope.
    explicit CancelScope(std::function<void()> check);
    ~CancelScope();
    CancelScope(const CancelScope&) = delete;
    CancelScope& operator=(const CancelScope&) = delete;

    /// Calls the check of this thread's innermost scope, if there is one and it has not been called just now.
    static void poll();
    /// Whether this thread is within any.
    static bool is_open();

private:
    std::function<void()> check_;
    std::chrono::steady_clock::time_point due_;
    CancelScope* outer_;
};

}  // namespace volfilter
