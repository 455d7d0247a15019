#include "volfilter/detail/completion.hpp"

#include <algorithm>
#include <deque>
#include <utility>

#include "platform/system.hpp"
#include "platform/threads.hpp"

namespace volfilter::detail {
namespace {

/// A continuation on its way through an executor. One that is dropped there ends as cancelled.
class Continuation {
public:
    Continuation(std::shared_ptr<Completion> result, std::function<std::shared_ptr<Completion>()> body)
        : result_(std::move(result)), body_(std::move(body)) {}
    Continuation(const Continuation&) = delete;
    Continuation& operator=(const Continuation&) = delete;
    ~Continuation() {
        if (result_) result_->finish(std::make_exception_ptr(Cancelled()));
    }

    void fail(std::exception_ptr failure) {
        if (result_) std::exchange(result_, nullptr)->finish(std::move(failure));
    }

    void run() {
        try {
            if (result_->cancel_requested()) throw Cancelled();
            const std::shared_ptr<Completion> inner = std::exchange(body_, nullptr)();
            if (inner) {
                result_->depend_on({inner});
                inner->on_finish(
                    [result = result_](const std::exception_ptr& failure) { result->finish(failure); });
            } else {
                result_->finish();
            }
            result_ = nullptr;
        } catch (...) {
            fail(std::current_exception());
        }
    }

private:
    std::shared_ptr<Completion> result_;
    std::function<std::shared_ptr<Completion>()> body_;
};

}  // namespace

Completion::Completion() : fork_depth_(system::fork_depth()) {}

void Completion::require_same_process() const {
    if (fork_depth_ != system::fork_depth())
        throw DeviceError("this future was pending when the process forked; spawn the child instead");
}

bool Completion::ready() {
    if (finished_) return true;
    require_same_process();
    poll();
    return finished_;
}

void Completion::wait() {
    if (finished_) return;
    require_same_process();
    const BlockingScope blocking;
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [this] { return finished_.load(); });
}

bool Completion::wait_for(std::chrono::duration<double> timeout) {
    using Clock = std::chrono::steady_clock;
    using Seconds = std::chrono::duration<double>;
    const BlockingScope blocking;
    const Clock::time_point start = Clock::now();
    while (!ready()) {
        const Seconds waited = Clock::now() - start;
        if (!(waited < timeout)) return false;
        // A command has to be polled; the pauses grow with the wait.
        const Seconds pause = std::clamp(waited / 8, Seconds(20e-6), Seconds(10e-3));
        std::unique_lock lock(mutex_);
        changed_.wait_for(lock, std::min(pause, timeout - waited), [this] { return finished_.load(); });
    }
    return true;
}

void Completion::rethrow() const {
    if (failure_) std::rethrow_exception(failure_);
}

void Completion::cancel() {
    std::vector<std::shared_ptr<Completion>> pending{shared_from_this()};
    while (!pending.empty()) {
        const std::shared_ptr<Completion> next = std::move(pending.back());
        pending.pop_back();
        if (next->ready()) continue;
        const std::lock_guard lock(next->mutex_);
        if (!next->cancel_requested_.exchange(true)) {
            pending.insert(pending.end(), next->causes_.begin(), next->causes_.end());
        }
    }
}

void Completion::depend_on(std::vector<std::shared_ptr<Completion>> causes) {
    {
        const std::lock_guard lock(mutex_);
        if (!cancel_requested_) {
            causes_.swap(causes);
            return;
        }
    }
    for (const auto& cause : causes) cause->cancel();
}

void Completion::finish(std::exception_ptr failure, LateCancel late_cancel) {
    std::unique_lock lock(mutex_);
    if (finished_) return;
    const bool cancelled = !failure && cancel_requested_ && late_cancel == LateCancel::fail;
    failure_ = cancelled ? std::make_exception_ptr(Cancelled()) : std::move(failure);
    finished_ = true;
    auto listeners = std::exchange(listeners_, {});
    const auto causes = std::exchange(causes_, {});
    lock.unlock();
    changed_.notify_all();
    // A listener may finish another completion, and so on down a chain of any length. Only the outermost call
    // runs them.
    thread_local std::deque<std::function<void()>>* waiting = nullptr;
    std::deque<std::function<void()>> own;
    const bool outermost = waiting == nullptr;
    if (outermost) waiting = &own;
    for (auto& listener : listeners)
        waiting->emplace_back([listener = std::move(listener), outcome = failure_] { listener(outcome); });
    for (; !own.empty(); own.pop_front()) own.front()();
    if (outermost) waiting = nullptr;
}

void Completion::on_finish(std::function<void(const std::exception_ptr&)> listener) {
    {
        const std::lock_guard lock(mutex_);
        if (!finished_) {
            listeners_.push_back(std::move(listener));
            return;
        }
    }
    listener(failure_);
}

std::shared_ptr<Completion> chain(const std::shared_ptr<Completion>& cause, Executor executor,
                                  std::function<std::shared_ptr<Completion>()> body) {
    auto result = std::make_shared<Completion>();
    result->depend_on({cause});
    const auto next = std::make_shared<Continuation>(result, std::move(body));
    cause->on_finish([next, executor = std::move(executor)](const std::exception_ptr& failure) {
        run_in_background([next, executor, failure] {
            if (failure) return next->fail(failure);
            if (!executor) return next->run();
            try {
                executor([next] { next->run(); });
            } catch (...) {
                next->fail(std::current_exception());
            }
        });
    });
    return result;
}

std::shared_ptr<Completion> join(std::vector<std::shared_ptr<Completion>> parts) {
    struct Tally {
        std::atomic<std::size_t> left;
        std::vector<std::exception_ptr> failures;
    };
    auto result = std::make_shared<Completion>();
    result->depend_on(parts);
    if (parts.empty()) result->finish();
    const auto tally = std::make_shared<Tally>();
    tally->left = parts.size();
    tally->failures.resize(parts.size());
    for (std::size_t i = 0; i < parts.size(); ++i) {
        parts[i]->on_finish([result, tally, i](const std::exception_ptr& failure) {
            tally->failures[i] = failure;
            if (--tally->left > 0) return;
            const auto first = std::find_if(tally->failures.begin(), tally->failures.end(),
                                            [](const std::exception_ptr& one) { return one != nullptr; });
            result->finish(first == tally->failures.end() ? nullptr : *first);
        });
    }
    return result;
}

}  // namespace volfilter::detail
