#pragma once

#include <chrono>
#include <mutex>
#include <set>

#include "volfilter/extend/stage.hpp"

namespace volfilter {

/// A run's line to its caller: progress, cancellation and messages, one call at a time, from any thread.
class Monitor final : public Messages {
public:
    using Clock = std::chrono::steady_clock;

    explicit Monitor(const RunOptions& options) : options_(options) {}

    /// Begins another run.
    void restart();
    bool has_warned() const { return !warnings_.empty(); }

    /// Each distinct warning is passed on once.
    void warn(const std::string& message) override;
    void report(const Report& report) override;
    bool is_logging() const { return static_cast<bool>(options_.on_log); }
    void log(const std::string& message);

    /// Work is counted in estimated seconds. `work` replaces what was thought to remain.
    void expect(double work);
    void advance(double work);
    void complete();
    /// In between, progress stands still: an evaluation is an unknown share of the whole.
    void hold_progress() { is_held_ = true; }
    void release_progress() { is_held_ = false; }

    void check() override;
    Priority priority() const { return options_.priority; }
    bool covers_all() const override { return !options_.region; }

private:
    void send(double fraction, bool compiling = false);

    const RunOptions& options_;
    std::recursive_mutex mutex_;  // a callback may read a file, which asks whether to stop
    std::set<std::string> warnings_;
    Clock::time_point start_ = Clock::now();
    bool is_held_ = false;
    double done_ = 0;
    double total_ = 0;
    /// The pace is taken from here on, because the first launch includes compiling.
    std::optional<std::pair<Clock::time_point, double>> first_advance_;
    double sent_fraction_ = 0;
    Clock::time_point sent_at_{};
    bool sent_compiling_ = false;
};

/// For a graph that is only looked at.
class Silence final : public Messages {
public:
    void warn(const std::string& /*message*/) override {}
    void report(const Report& /*report*/) override {}
    void check() override {}
};

}  // namespace volfilter
