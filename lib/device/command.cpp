#include "device/command.hpp"

#include <unordered_map>

#include "device/command_log.hpp"
#include "device/context.hpp"
#include "platform/system.hpp"
#include "platform/threads.hpp"

namespace volfilter::detail {
namespace {

/// Finishes the commands that have listeners, so that those run though nobody polls.
///
/// The driver's callback only says where to look. POCL 3.1 sends none for a failed command, so every
/// command is also looked at now and then.
class Watcher {
public:
    static Watcher& instance() { return system::per_process<Watcher>(); }

    void add(const std::shared_ptr<Completion>& command, cl_event event) {
        {
            const std::lock_guard lock(mutex_);
            if (!watched_.emplace(command.get(), command).second) return;
            if (!std::exchange(running_, true)) run_in_background([this] { run(); });
        }
        // If this fails, the regular look still finds the command.
        clSetEventCallback(event, CL_COMPLETE, &Watcher::nudge, command.get());
    }

private:
    using Clock = std::chrono::steady_clock;
    static constexpr std::chrono::milliseconds period{20};

    /// `key` may be stale by now, and is never dereferenced.
    static void CL_CALLBACK nudge(cl_event /*event*/, cl_int /*status*/, void* key) {
        Watcher& watcher = instance();
        const std::lock_guard lock(watcher.mutex_);
        if (const auto found = watcher.watched_.find(key); found != watcher.watched_.end()) {
            watcher.due_.push_back(found->second);
            watcher.nudged_.notify_one();
        }
    }

    void run() {
        const BlockingScope blocking;
        Clock::time_point next_look = Clock::now() + period;
        std::unique_lock lock(mutex_);
        while (!due_.empty() || !watched_.empty()) {
            if (exiting()) break;
            nudged_.wait_until(lock, next_look, [this] { return !due_.empty(); });
            std::vector<std::shared_ptr<Completion>> batch = std::exchange(due_, {});
            if (Clock::now() >= next_look) {
                for (const auto& [key, command] : watched_) batch.push_back(command);
                next_look = Clock::now() + period;
            }
            lock.unlock();
            std::erase_if(batch, [](const auto& command) { return !command->ready(); });
            lock.lock();
            for (const auto& command : batch) watched_.erase(command.get());
            lock.unlock();
            batch.clear();
            lock.lock();
        }
        running_ = false;
    }

    std::mutex mutex_;
    std::condition_variable nudged_;
    std::unordered_map<const void*, std::shared_ptr<Completion>> watched_;
    std::vector<std::shared_ptr<Completion>> due_;
    bool running_ = false;
};

/// After a call about a command has failed, the command may still be using the caller's memory.
void outwait(const cl::Event& event) {
    if (event() != nullptr) event.wait();
}

class Command final : public Completion {
public:
    Command(cl::Event event, const char* call, Epilogue epilogue)
        : event_(std::move(event)), call_(call), epilogue_(std::move(epilogue)) {
        CommandLog::note(event_(), call);
    }

    void wait() override {
        settle([this](const cl::Event& event) {
            const BlockingScope blocking(BlockingScope::For::device);
            wait_for_command(event, call_);
            return true;
        });
    }

    void on_finish(std::function<void(const std::exception_ptr&)> listener) override {
        Completion::on_finish(std::move(listener));
        if (!ready()) Watcher::instance().add(shared_from_this(), last_() != nullptr ? last_() : event_());
    }

    _cl_event* event() const override { return event_(); }

private:
    void poll() override {
        settle([this](const cl::Event& event) { return has_ended(event(), call_); });
    }

    template <class Ended>
    void settle(Ended ended) {
        if (finished()) return;
        try {
            require_own_process();
        } catch (...) {
            return finish(std::current_exception());
        }
        try {
            start();
            if (!ended(event_) || (last_() != nullptr && !ended(last_))) return;
            if (log_) log_->check();
        } catch (...) {
            outwait(event_);
            return finish(std::current_exception());
        }
        finish();
    }

    /// A driver need not begin anything before a flush.
    void start() {
        const std::lock_guard lock(start_mutex_);
        if (started_) return;
        if (epilogue_) last_ = epilogue_();
        epilogue_ = nullptr;
        const cl::CommandQueue queue = query<CL_EVENT_COMMAND_QUEUE>(event_, "clGetEventInfo");
        if (queue() != nullptr) check(queue.flush(), "clFlush");
        started_ = true;
    }

    cl::Event event_;
    const char* call_;
    Epilogue epilogue_;
    cl::Event last_;
    std::shared_ptr<CommandLog> log_ = CommandLog::current();
    std::mutex start_mutex_;
    bool started_ = false;
};

}  // namespace

Future<void> future_of(cl::Event event, const char* call, Epilogue epilogue) {
    return Future<void>(std::make_shared<Command>(std::move(event), call, std::move(epilogue)));
}

Future<void> keeping(Future<void> future, Owner owner) {
    if (owner) future.completion()->on_finish([owner = std::move(owner)](const std::exception_ptr&) {});
    return future;
}

Future<void> fence_in(const cl::CommandQueue& queue) {
    cl::Event event;
    constexpr const char* call = "clEnqueueMarkerWithWaitList";
    check(queue.enqueueMarkerWithWaitList(nullptr, &event), call);
    return future_of(std::move(event), call);
}

Future<void> finished_future() {
    return when_all();
}

bool has_ended(cl_event event, const char* call) {
    cl_int status = CL_COMPLETE;
    check(clGetEventInfo(event, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof status, &status, nullptr),
          "clGetEventInfo");
    if (status < 0) throw device_error(status, call, "after it was enqueued");
    return status == CL_COMPLETE;
}

void wait_for_command(const cl::Event& event, const char* call) {
    const cl_int waited = event.wait();
    if (waited != CL_SUCCESS) outwait(event);
    if (!has_ended(event(), call)) throw device_error(waited, "clWaitForEvents");
    if (const auto& log = CommandLog::current()) log->check();
}

}  // namespace volfilter::detail

volfilter::Future<void> volfilter::adopt_event(_cl_event* event) {
    if (event == nullptr) throw ArgumentError("a null event cannot be adopted");
    return detail::future_of(cl::Event(event, true), "the application's command");
}
