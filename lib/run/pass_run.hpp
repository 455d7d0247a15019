#pragma once

#include <condition_variable>
#include <exception>
#include <list>
#include <memory>
#include <mutex>

#include "run/carrier.hpp"
#include "run/monitor.hpp"

namespace volfilter {

/// Runs one planned pass. Each carrier is a thread that takes the next brick whenever it is free, so the
/// phases of different bricks overlap, and a faster device takes more of them.
class PassRun {
public:
    /// Bricks by their numbers, which count through the frames, in ascending order.
    using Bricks = std::vector<std::int64_t>;

    /// Allocates all memory, and touches neither source nor sink. Stand-ins may take `spare` bytes more.
    PassRun(const Pass& pass, const Plan& plan, const std::vector<Target>& targets, std::size_t spare);

    /// It may be called again, unless it has thrown.
    void run(Monitor& monitor);
    /// Says that the pass will have other stages by then.
    void reload_before_next_run() { needs_reload_ = true; }
    /// A round of a loop that settles: visits those bricks, and gives the ones that read what has changed.
    Bricks revisit(const Bricks& due, Monitor& monitor);

private:
    struct Crew {
        DeviceRun* device_run = nullptr;  ///< null for a copy
        std::vector<std::unique_ptr<Carrier>> carriers{};
        double seconds_per_brick = 0;  ///< estimated, then measured
        std::int64_t under_way = 0;
        std::int64_t done = 0;
        bool retired = false;
    };

    bool takes_flags_by_brick() const { return only_ != nullptr || brick_count_ == 1; }
    void carry_all(const Bricks* only, Monitor& monitor);
    Bricks readers_of(const Bricks& changed) const;
    void work(Crew& crew, Carrier& carrier) noexcept;
    /// Returns false when there is no brick left for this crew.
    bool carry_brick(Crew& crew, Carrier& carrier, Carrier::Load& load);
    std::optional<std::int64_t> take_brick(Crew& crew);
    bool would_delay_the_end(const Crew& crew) const;
    void fail(std::exception_ptr failure);
    void pass_on_flags();

    const Pass& pass_;
    const Plan& plan_;
    Monitor* monitor_ = nullptr;
    const Bricks* only_ = nullptr;
    std::int64_t brick_count_ = 0;
    bool needs_reload_ = false;
    const bool ordered_sink_;
    std::vector<std::shared_ptr<Source>> sources_;
    std::list<DeviceRun> device_runs_;
    std::vector<Crew> crews_;

    std::mutex source_turn_;
    std::mutex sink_turn_;

    std::mutex mutex_;  // for the rest, and the crews' counts
    std::condition_variable written_;
    std::int64_t next_brick_ = 0;
    std::int64_t bricks_written_ = 0;
    Bricks changed_;
    std::vector<std::uint32_t> flags_;
    std::exception_ptr failure_;
};

}  // namespace volfilter
