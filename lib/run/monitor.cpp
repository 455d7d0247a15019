#include "run/monitor.hpp"

#include <algorithm>

#include "device/programs/compile_queue.hpp"
#include "platform/threads.hpp"

namespace volfilter {

void Monitor::restart() {
    warnings_.clear();
    start_ = Clock::now();
    is_held_ = false;
    done_ = total_ = sent_fraction_ = 0;
    first_advance_.reset();
}

void Monitor::warn(const std::string& message) {
    const std::lock_guard lock(mutex_);
    if (warnings_.insert(message).second && options_.on_warning) options_.on_warning(message);
}

void Monitor::report(const Report& report) {
    const std::lock_guard lock(mutex_);
    if (options_.on_report) options_.on_report(report);
}

void Monitor::log(const std::string& message) {
    const std::lock_guard lock(mutex_);
    if (options_.on_log) options_.on_log(message);
}

void Monitor::expect(double work) {
    const std::lock_guard lock(mutex_);
    if (is_held_) return;
    const bool starting = total_ == 0;
    total_ = done_ + work;
    if (starting) send(0);
}

void Monitor::advance(double work) {
    const std::lock_guard lock(mutex_);
    if (is_held_) return;
    done_ += work;
    const Clock::time_point now = Clock::now();
    if (!first_advance_) first_advance_ = {now, done_};
    // 1 is kept for the moment when the output is in place.
    const double fraction = std::clamp(done_ / total_, sent_fraction_, 0.999);
    if (fraction >= sent_fraction_ + 0.01 || now - sent_at_ >= std::chrono::milliseconds(100)) send(fraction);
}

void Monitor::complete() {
    const std::lock_guard lock(mutex_);
    try {
        send(1);
    } catch (...) {  // NOLINT(bugprone-empty-catch): the outputs are in place, so the run has not failed
    }
}

void Monitor::check() {
    const std::lock_guard lock(mutex_);
    if (exiting()) throw Cancelled();
    // A thread that waits for the compiler comes here every few milliseconds.
    const bool compiling = detail::CompilerWait::is_on_this_thread();
    const bool is_due =
        (compiling || sent_compiling_) && Clock::now() - sent_at_ >= std::chrono::milliseconds(100);
    if (is_due || (compiling && !sent_compiling_)) send(sent_fraction_, compiling);
    if (options_.should_cancel && options_.should_cancel()) throw Cancelled();
}

void Monitor::send(double fraction, bool compiling) {
    sent_compiling_ = compiling;
    sent_fraction_ = fraction;
    sent_at_ = Clock::now();
    if (!options_.on_progress) return;
    Progress progress{fraction, sent_at_ - start_, std::nullopt, compiling};
    if (fraction == 1) {
        progress.remaining.emplace(0);
    } else if (!compiling && first_advance_ && done_ > first_advance_->second) {
        const auto [since, done_then] = *first_advance_;
        progress.remaining = (sent_at_ - since) * (std::max(total_ - done_, 0.0) / (done_ - done_then));
    }
    if (options_.executor) {
        options_.executor([callback = options_.on_progress, progress] { callback(progress); });
    } else {
        options_.on_progress(progress);
    }
}

}  // namespace volfilter
