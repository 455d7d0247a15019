#pragma once

#include <condition_variable>
#include <exception>
#include <list>
#include <memory>
#include <mutex>

#include "run/lane.hpp"
#include "run/monitor.hpp"

namespace volfilter {

/// Runs one planned pass. Each lane is a thread that takes the next brick whenever it is free, so the phases
/// of different bricks overlap, and a faster device takes more of them.
class PassExecutor {
public:
    /// Allocates all memory, and touches neither source nor sink.
    PassExecutor(const Pass& pass, const Plan& plan, const std::vector<Target>& targets, Monitor& monitor);

    void run();

private:
    struct Crew {
        Engine* engine = nullptr;  ///< null for a copy
        std::vector<std::unique_ptr<Lane>> lanes{};
        double seconds_per_brick = 0;  ///< estimated, then measured
        std::int64_t under_way = 0;
        std::int64_t done = 0;
        bool retired = false;
    };

    void work(Crew& crew, Lane& lane) noexcept;
    /// Returns false when there is no brick left for this crew.
    bool carry_brick(Crew& crew, Lane& lane, Lane::Work& work);
    std::optional<std::int64_t> take_brick(Crew& crew);
    bool would_delay_the_end(const Crew& crew) const;
    void fail(std::exception_ptr failure);
    void pass_on_flags();

    const Pass& pass_;
    const Plan& plan_;
    Monitor& monitor_;
    const std::int64_t brick_count_;
    const bool ordered_sink_;
    std::vector<std::shared_ptr<Source>> sources_;
    std::list<Engine> engines_;
    std::vector<Crew> crews_;

    std::mutex source_turn_;
    std::mutex sink_turn_;

    std::mutex mutex_;  // for the rest, and the crews' counts
    std::condition_variable written_;
    std::int64_t next_brick_ = 0;
    std::int64_t bricks_written_ = 0;
    std::exception_ptr failure_;
};

}  // namespace volfilter
