#include "run/executor.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <thread>

#include "core/cancelling.hpp"
#include "plan/estimate.hpp"
#include "stores/rolling_window.hpp"

namespace volfilter {
namespace {

/// Some feeds make an object for each brick. Its room is tried now, while smaller bricks are still an option.
void try_room_for_loans(const Pass& pass, const Plan& plan, const Engine& engine) {
    std::vector<RawBuffer> trials;
    for (std::size_t i = 0; i < pass.nodes.size(); ++i) {
        const Feed feed = engine.placement.nodes[i].feed;
        const bool lent_out = engine.placement.drain == Drain::in_place && i == pass.results.front();
        if (feed != Feed::copied && feed != Feed::in_place && feed != Feed::lent && !lent_out) continue;
        const std::size_t bytes =
            voxel_count(plan.survey.nodes[i].extent) * size_of(pass.nodes[i].info->type);
        transfer::commit_to_device(trials.emplace_back(RawBuffer::allocate(engine.target.device, bytes)));
    }
}

}  // namespace

PassExecutor::PassExecutor(const Pass& pass, const Plan& plan, const std::vector<Target>& targets,
                           Monitor& monitor)
    : pass_(pass),
      plan_(plan),
      monitor_(monitor),
      brick_count_(plan.bricks.size() * pass.frames()),
      ordered_sink_(pass.sink && pass.sink_layout.access != Access::random),
      sources_(pass.nodes.size()) {
    for (std::size_t i = 0; i < pass.nodes.size(); ++i) {
        const bool sequential = pass.nodes[i].source && pass.nodes[i].layout.access == Access::sequential;
        sources_[i] =
            with_rolling_window(pass.nodes[i].source, sequential ? plan.survey.nodes[i].overlap_rows : 0);
    }
    crews_.resize(std::max<std::size_t>(plan.placements.size(), 1));
    for (std::size_t i = 0; i < crews_.size(); ++i) {
        Crew& crew = crews_[i];
        if (!pass.is_copy()) {
            crew.engine = &engines_.emplace_back(pass, targets[i], plan.placements[i]);
            const Phases phases =
                estimate_phases(pass, plan.survey, plan.bricks.tile, &targets[i], &plan.placements[i]);
            crew.seconds_per_brick = std::max({phases.upload, phases.compute, phases.download});
        }
        for (int lane = 0; lane < plan.lanes; ++lane) {
            crew.lanes.push_back(crew.engine != nullptr ? device_lane(pass, plan, *crew.engine)
                                                        : copy_lane(pass, plan));
        }
        if (crew.engine != nullptr) try_room_for_loans(pass, plan, *crew.engine);
    }
}

void PassExecutor::run() {
    {
        std::vector<std::jthread> threads;
        try {
            for (int lane = 0; lane < plan_.lanes; ++lane) {
                for (Crew& crew : crews_) {
                    if (lane == 0 && &crew == &crews_.front()) continue;
                    threads.emplace_back([this, &crew, lane] { work(crew, *crew.lanes[lane]); });
                }
            }
        } catch (const std::system_error& error) {
            fail(std::make_exception_ptr(Error(fmt::format("cannot start a thread: {}", error.what()))));
        }
        work(crews_.front(), *crews_.front().lanes.front());
    }
    if (failure_) {
        for (const Engine& engine : engines_) transfer::drain(engine.target.device);
        std::rethrow_exception(failure_);
    }
    pass_on_flags();
    for (std::size_t i = 0; crews_.size() > 1 && i < crews_.size(); ++i) {
        monitor_.log(fmt::format("  device {} took {} bricks", i, crews_[i].done));
    }
}

void PassExecutor::work(Crew& crew, Lane& lane) noexcept {
    try {
        const CancelScope cancellable([this] { monitor_.check(); });
        for (Lane::Work work; carry_brick(crew, lane, work);) {
        }
    } catch (...) {
        fail(std::current_exception());
    }
}

bool PassExecutor::carry_brick(Crew& crew, Lane& lane, Lane::Work& work) {
    // Taking a brick and reading it are one turn, so that sources are read in order.
    std::unique_lock reading(source_turn_);
    const std::optional<std::int64_t> number = take_brick(crew);
    if (!number) return false;
    try {
        monitor_.check();
        work.frame = pass_.only_frame.value_or(*number / plan_.bricks.size());
        work.brick = plan_.bricks[*number % plan_.bricks.size()];
        pass_.regions_for(work.brick, work.regions);
        lane.read(work, sources_);
    } catch (...) {
        fail(std::current_exception());  // before another lane reads on from a broken source
        return false;
    }
    reading.unlock();

    const double share = static_cast<double>(voxel_count(work.brick.extent)) /
                         static_cast<double>(voxel_count(pass_.region.extent) * pass_.frames());
    double uncounted = plan_.seconds * share;
    const auto pulse = [&](double part) {
        const double counted = 0.9 * part * plan_.seconds * share;
        uncounted -= counted;
        monitor_.advance(counted);
        monitor_.check();
    };
    const auto merge = [&](const Reduction::Partial& partial) {
        const std::int64_t times = pass_.result_info().times;
        const std::lock_guard lock(sink_turn_);
        pass_.reduction->merge(work.frame % times, work.frame / times, partial);
    };
    const double busy = lane.process(work, sink_turn_, pulse, merge);

    std::unique_lock lock(mutex_);
    if (++crew.done > 1)
        crew.seconds_per_brick = (crew.seconds_per_brick + busy) / 2;  // the first one compiles
    --crew.under_way;
    if (ordered_sink_) written_.wait(lock, [&] { return bricks_written_ == *number || failure_; });
    if (failure_) return false;
    lock.unlock();
    {
        const std::lock_guard writing(sink_turn_);
        lane.write(work);
    }
    lock.lock();
    ++bricks_written_;
    lock.unlock();
    written_.notify_all();
    monitor_.advance(uncounted);
    return true;
}

std::optional<std::int64_t> PassExecutor::take_brick(Crew& crew) {
    const std::lock_guard lock(mutex_);
    crew.retired = crew.retired || would_delay_the_end(crew);
    if (failure_ || next_brick_ == brick_count_ || crew.retired) return std::nullopt;
    ++crew.under_way;
    return next_brick_++;
}

/// Whether a much faster device would run out of work before this one had finished another brick. With a
/// sink that takes bricks in order, that happens as soon as all of its lanes wait for this one.
bool PassExecutor::would_delay_the_end(const Crew& crew) const {
    const std::int64_t left = brick_count_ - next_brick_;
    const auto ahead =
        static_cast<double>(ordered_sink_ ? std::min<std::int64_t>(left, 2 * plan_.lanes) : left);
    const double own = crew.seconds_per_brick * static_cast<double>(ordered_sink_ ? 1 : crew.under_way + 1);
    return std::any_of(crews_.begin(), crews_.end(), [&](const Crew& other) {
        return !other.retired && crew.seconds_per_brick > 2 * other.seconds_per_brick &&
               own > other.seconds_per_brick * (ahead + static_cast<double>(other.under_way));
    });
}

void PassExecutor::fail(std::exception_ptr failure) {
    const std::lock_guard lock(mutex_);
    if (!failure_) failure_ = std::move(failure);
    written_.notify_all();
}

void PassExecutor::pass_on_flags() {
    std::vector<std::uint32_t> flags(pass_.nodes.size() + 1);
    for (const Engine& engine : engines_) {
        const std::vector<std::uint32_t> more = engine.flags();
        std::transform(flags.begin(), flags.end(), more.begin(), flags.begin(), std::bit_or());
    }
    for (std::size_t i = 0; i < pass_.nodes.size(); ++i) {
        if (flags[i] != 0) pass_.nodes[i].stage->on_flags(flags[i], monitor_);
    }
    if (flags.back() != 0) pass_.reduction->on_flags(flags.back(), monitor_);
}

}  // namespace volfilter
