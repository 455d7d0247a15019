#include "platform/threads.hpp"

#include <algorithm>
#include <atomic>
#include <chrono>
#include <condition_variable>
#include <deque>
#include <memory>
#include <mutex>
#include <thread>

#include "platform/system.hpp"

namespace volfilter {
namespace {

class Pool;
thread_local Pool* own_pool = nullptr;
std::atomic<bool> process_exiting{false};

/// Threads start when tasks wait, and end when they have been idle for a while.
class Pool {
public:
    Pool() {
        system::before_exit([this] {
            process_exiting = true;
            if (own_pool != nullptr) return;  // a task called exit(), and would wait for itself
            std::unique_lock lock(mutex_);
            changed_.wait(lock, [this] { return running_ == 0 && tasks_.empty(); });
        });
    }

    void post(std::function<void()> task) {
        const std::lock_guard lock(mutex_);
        tasks_.push_back(std::move(task));
        wake();
    }

    void add_blocked(int change) {
        const std::lock_guard lock(mutex_);
        blocked_ += change;
        wake();
    }

private:
    bool may_start() const { return !tasks_.empty() && running_ - blocked_ < limit_; }

    void wake() {
        if (!may_start()) return;
        if (static_cast<int>(tasks_.size()) > threads_ - running_ && threads_ - blocked_ < limit_) {
            std::thread([this] { work(); }).detach();
            ++threads_;
        }
        work_arrived_.notify_one();
    }

    void work() {
        own_pool = this;
        std::unique_lock lock(mutex_);
        while (work_arrived_.wait_for(lock, std::chrono::seconds(5), [this] { return may_start(); })) {
            std::function<void()> task = std::move(tasks_.front());
            tasks_.pop_front();
            ++running_;
            lock.unlock();
            task();
            task = nullptr;
            lock.lock();
            --running_;
            changed_.notify_all();
        }
        --threads_;
    }

    const int limit_ = std::max(4, system::core_count());
    std::mutex mutex_;
    std::condition_variable work_arrived_;
    std::condition_variable changed_;
    std::deque<std::function<void()>> tasks_;
    int threads_ = 0;
    int running_ = 0;  // tasks begun, the blocked ones included
    int blocked_ = 0;
};

struct Pools {
    Pool jobs;
    Pool frames;
    Pool tasks;
};

struct Loop {
    Loop(std::int64_t count, const std::function<void(std::int64_t)>& body) : count(count), body(body) {}

    /// A helper that starts after the loop has ended finds no index left, and never touches `body`.
    void work() {
        std::unique_lock lock(mutex);
        while (next < count) {
            const std::int64_t index = next++;
            ++active;
            lock.unlock();
            std::exception_ptr thrown;
            try {
                body(index);
            } catch (...) {
                thrown = std::current_exception();
            }
            lock.lock();
            if (thrown && !failure) {
                failure = thrown;
                next = count;
            }
            if (--active == 0) idle.notify_all();
        }
    }

    const std::int64_t count;
    const std::function<void(std::int64_t)>& body;
    std::mutex mutex;
    std::condition_variable idle;
    std::int64_t next = 0;
    int active = 0;
    std::exception_ptr failure;
};

}  // namespace

void run_in_background(std::function<void()> task) {
    system::per_process<Pools>().tasks.post(std::move(task));
}

void run_job_in_background(std::function<void()> job) {
    system::per_process<Pools>().jobs.post(std::move(job));
}

void run_frame_in_background(std::function<void()> job) {
    system::per_process<Pools>().frames.post(std::move(job));
}

bool is_in_background() {
    return own_pool != nullptr;
}

void parallel_for(std::int64_t count, const std::function<void(std::int64_t)>& body) {
    if (count == 1) return body(0);
    const auto loop = std::make_shared<Loop>(count, body);
    const std::int64_t threads = std::min<std::int64_t>(count, system::core_count());
    for (std::int64_t i = 1; i < threads; ++i) run_in_background([loop] { loop->work(); });
    loop->work();
    std::unique_lock lock(loop->mutex);
    loop->idle.wait(lock, [&] { return loop->active == 0; });
    if (loop->failure) std::rethrow_exception(loop->failure);
}

BlockingScope::BlockingScope(For awaited)
    : counted_(own_pool != nullptr &&
               (awaited == For::task || own_pool == &system::per_process<Pools>().tasks)) {
    if (counted_) own_pool->add_blocked(1);
}

BlockingScope::~BlockingScope() {
    if (counted_) own_pool->add_blocked(-1);
}

bool exiting() {
    return process_exiting;
}

}  // namespace volfilter
