#include "device/programs/compile_queue.hpp"

#include <algorithm>
#include <atomic>
#include <condition_variable>
#include <map>
#include <mutex>
#include <thread>

#include "core/cancelling.hpp"
#include "device/programs/compiler_process.hpp"
#include "platform/system.hpp"

namespace volfilter::detail {
namespace {

using namespace std::chrono_literals;

thread_local int compiler_waits = 0;

class CompileQueue {
public:
    CompileQueue() {
        system::before_exit([this] {
            std::unique_lock lock(mutex_);
            is_ending_ = true;
            changed_.notify_all();
            changed_.wait(lock, [this] { return threads_ == 0; });
        });
    }

    void post(Urgency urgency, compile_queue::Task task) {
        const std::lock_guard lock(mutex_);
        if (is_ending_) return;
        tasks_.emplace(urgency, std::move(task));
        quiet_since_ = Clock::now();
        // Each new compiler takes as long to start as several programs do, so a guess never starts a second.
        const auto pressing = std::distance(tasks_.begin(), tasks_.lower_bound(Urgency::perhaps));
        if (threads_ == 0 || (threads_ < busy_ + pressing && threads_ < most_threads())) {
            std::thread(&CompileQueue::work, this).detach();
            ++threads_;
        }
        changed_.notify_all();
    }

    /// True once nothing is left. It brings every guess forward.
    bool finishes_within(std::chrono::milliseconds patience) {
        std::unique_lock lock(mutex_);
        while (tasks_.contains(Urgency::perhaps)) {
            compile_queue::Task task = std::move(tasks_.extract(Urgency::perhaps).mapped());
            lock.unlock();
            post(Urgency::soon, std::move(task));
            lock.lock();
        }
        return changed_.wait_for(lock, patience,
                                 [this] { return is_ending_ || (tasks_.empty() && busy_ == 0); });
    }

    bool has_ended() const { return is_ending_; }

private:
    using Clock = std::chrono::steady_clock;

    /// Long enough that a command, or a script that filters one volume, has ended.
    static constexpr auto before_guessing = 1s;
    static constexpr auto before_retiring = 10s;
    /// Twice what POCL's compiler takes.
    static constexpr std::size_t bytes_for_each = std::size_t{512} << 20;

    int most_threads() {
        if (most_threads_ == 0) {
            const auto fitting =
                static_cast<int>(std::min<std::size_t>(system::available_memory() / bytes_for_each, 16));
            most_threads_ = std::clamp(system::core_count(), 1, std::max(fitting, 1));
        }
        return most_threads_;
    }

    /// Empty if the thread is to end.
    compile_queue::Task take(std::unique_lock<std::mutex>& lock) {
        const auto retirement = Clock::now() + before_retiring;
        while (!is_ending_) {
            const auto due = tasks_.empty()                              ? retirement
                             : tasks_.begin()->first != Urgency::perhaps ? Clock::time_point{}
                                                                         : quiet_since_ + before_guessing;
            if (Clock::now() < due) {
                changed_.wait_until(lock, due);
                continue;
            }
            if (tasks_.empty()) break;
            return std::move(tasks_.extract(tasks_.begin()).mapped());
        }
        return {};
    }

    void work() {
        const CancelScope until_exit([this] {
            if (is_ending_) throw Cancelled();
        });
        std::unique_lock lock(mutex_);
        do {
            std::optional<CompilerProcess> process(std::in_place);
            for (compile_queue::Task task; (task = take(lock));) {
                ++busy_;
                lock.unlock();
                std::exchange(task, {})(*process);
                lock.lock();
                --busy_;
                quiet_since_ = Clock::now();
                changed_.notify_all();
            }
            lock.unlock();
            process.reset();
            lock.lock();
        } while (!is_ending_ && !tasks_.empty());
        --threads_;
        changed_.notify_all();
    }

    std::mutex mutex_;
    std::condition_variable changed_;
    /// Equals stay in the order in which they came.
    std::multimap<Urgency, compile_queue::Task> tasks_;
    Clock::time_point quiet_since_;
    int threads_ = 0;
    int busy_ = 0;
    int most_threads_ = 0;
    std::atomic<bool> is_ending_ = false;
};

}  // namespace

void compile_queue::post(Urgency urgency, Task task) {
    system::per_process<CompileQueue>().post(urgency, std::move(task));
}

void compile_queue::finish() {
    const CompilerWait waiting;
    while (!system::per_process<CompileQueue>().finishes_within(20ms)) CancelScope::poll();
}

bool compile_queue::has_ended() {
    return system::per_process<CompileQueue>().has_ended();
}

CompilerWait::CompilerWait() {
    ++compiler_waits;
}

CompilerWait::~CompilerWait() {
    --compiler_waits;
}

bool CompilerWait::is_on_this_thread() {
    return compiler_waits > 0;
}

}  // namespace volfilter::detail
