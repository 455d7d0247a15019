#include "run/pass_run.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <thread>

#include "core/cancelling.hpp"
#include "graph/cyclic.hpp"
#include "plan/estimate.hpp"
#include "run/right_of_way.hpp"
#include "stores/rolling_window.hpp"

namespace volfilter {
namespace {

/// Some feeds make an object for each brick. Its room is tried now, while smaller bricks are still an option.
void try_room_for_loans(const Pass& pass, const Plan& plan, const DeviceRun& device_run) {
    std::vector<RawBuffer> trials;
    for (std::size_t i = 0; i < pass.nodes.size(); ++i) {
        const Feed feed = device_run.placement.nodes[i].feed;
        const bool lent_out = device_run.placement.drain == Drain::in_place && i == pass.results.front();
        if (feed != Feed::copied && feed != Feed::in_place && feed != Feed::lent && !lent_out) continue;
        const std::size_t bytes = voxel_count(plan.survey.nodes[i].rows) * size_of(pass.nodes[i].info.type);
        transfer::commit_to_device(trials.emplace_back(RawBuffer::allocate(device_run.target.device, bytes)));
    }
}

}  // namespace

PassRun::PassRun(const Pass& pass, const Plan& plan, const std::vector<Target>& targets, std::size_t spare)
    : pass_(pass), plan_(plan), ordered_sink_(pass.sink && pass.sink_layout.access != Access::random) {
    crews_.resize(std::max<std::size_t>(plan.placements.size(), 1));
    for (std::size_t i = 0; i < crews_.size(); ++i) {
        Crew& crew = crews_[i];
        if (!pass.is_copy()) {
            crew.device_run =
                &device_runs_.emplace_back(pass, targets[i], plan.placements[i], spare / crews_.size());
            const Phases phases =
                estimate_phases(pass, plan.survey, plan.bricks.tile, &targets[i], &plan.placements[i]);
            crew.seconds_per_brick = std::max({phases.upload, phases.compute, phases.download});
        }
        for (int carrier = 0; carrier < plan.carriers; ++carrier) {
            crew.carriers.push_back(crew.device_run != nullptr ? device_carrier(pass, plan, *crew.device_run)
                                                               : copy_carrier(pass, plan));
        }
        if (crew.device_run != nullptr) try_room_for_loans(pass, plan, *crew.device_run);
    }
}

void PassRun::run(Monitor& monitor) {
    carry_all(nullptr, monitor);
}

PassRun::Bricks PassRun::revisit(const Bricks& due, Monitor& monitor) {
    carry_all(&due, monitor);
    return readers_of(changed_);
}

/// A brick reads as far before itself as behind, or it is taken to.
PassRun::Bricks PassRun::readers_of(const Bricks& changed) const {
    const Tiling& bricks = plan_.bricks;
    const Extent counts = bricks.counts();
    const Extent& volume = pass_.region.extent;
    const Region middle{{volume.x / 2, volume.y / 2, volume.z / 2}, {1, 1, 1}};
    const Region needed = pass_.result().stage->needs(0, middle);
    Extent reach;
    for (int axis = 0; axis < 3; ++axis)
        reach[axis] =
            std::max(middle.start[axis] - needed.start[axis], needed.end()[axis] - middle.end()[axis]);

    Bricks due;
    for (const std::int64_t number : changed) {
        const Region around = cyclic::normalized(bricks[number % bricks.size()].grown(reach), volume);
        // Only a stage that wraps reads across the volume's end.
        const bool wraps = std::ranges::any_of(plan_.survey.nodes, &Survey::Node::wraps);
        const Region within = intersection(bricks[number % bricks.size()].grown(reach), pass_.region);
        for (const cyclic::Piece& piece : cyclic::pieces(wraps ? around : within, volume)) {
            const Index first = piece.region.start;
            const Index last = piece.region.end() - Extent{1, 1, 1};
            for (std::int64_t z = first.z / bricks.tile.z; z <= last.z / bricks.tile.z; ++z) {
                for (std::int64_t y = first.y / bricks.tile.y; y <= last.y / bricks.tile.y; ++y) {
                    for (std::int64_t x = first.x / bricks.tile.x; x <= last.x / bricks.tile.x; ++x)
                        due.push_back(number - number % bricks.size() + (z * counts.y + y) * counts.x + x);
                }
            }
        }
    }
    std::ranges::sort(due);
    due.erase(std::unique(due.begin(), due.end()), due.end());
    return due;
}

void PassRun::carry_all(const Bricks* only, Monitor& monitor) {
    monitor_ = &monitor;
    only_ = only;
    brick_count_ = only != nullptr ? std::ssize(*only) : plan_.bricks.size() * pass_.frames();
    next_brick_ = bricks_written_ = 0;
    changed_.clear();
    flags_.assign(pass_.nodes.size() + 1, 0);
    for (Crew& crew : crews_) {
        crew.done = 0;
        crew.retired = false;
        if (needs_reload_ && crew.device_run != nullptr) crew.device_run->reload();
    }
    needs_reload_ = true;
    sources_.resize(pass_.nodes.size());
    for (std::size_t i = 0; i < pass_.nodes.size(); ++i) {
        const Pass::Node& node = pass_.nodes[i];
        const bool sequential = node.source && node.layout.access == Access::sequential;
        sources_[i] = with_rolling_window(node.source, sequential ? plan_.survey.nodes[i].overlap_rows : 0);
    }
    {
        std::vector<std::jthread> threads;
        try {
            for (int carrier = 0; carrier < std::min<std::int64_t>(plan_.carriers, brick_count_); ++carrier) {
                for (Crew& crew : crews_) {
                    if (carrier == 0 && &crew == &crews_.front()) continue;
                    threads.emplace_back([this, &crew, carrier] { work(crew, *crew.carriers[carrier]); });
                }
            }
        } catch (const std::system_error& error) {
            fail(std::make_exception_ptr(Error(fmt::format("cannot start a thread: {}", error.what()))));
        }
        work(crews_.front(), *crews_.front().carriers.front());
    }
    if (failure_) {
        for (const DeviceRun& device_run : device_runs_) transfer::drain(device_run.target.device);
        std::rethrow_exception(failure_);
    }
    sources_.clear();
    for (const Crew& crew : crews_) {
        for (const auto& carrier : crew.carriers) carrier->let_go();
    }
    pass_on_flags();
    for (std::size_t i = 0; crews_.size() > 1 && only == nullptr && i < crews_.size(); ++i) {
        monitor_->log(fmt::format("  device {} took {} bricks", i, crews_[i].done));
    }
}

void PassRun::work(Crew& crew, Carrier& carrier) noexcept {
    try {
        const CancelScope cancellable([this] { monitor_->check(); });
        const RightOfWay claim(monitor_->priority());
        for (Carrier::Load load; carry_brick(crew, carrier, load);) {
        }
    } catch (...) {
        fail(std::current_exception());
    }
}

bool PassRun::carry_brick(Crew& crew, Carrier& carrier, Carrier::Load& load) {
    // Taking a brick and reading it are one turn, so that sources are read in order.
    std::unique_lock reading(source_turn_);
    const std::optional<std::int64_t> number = take_brick(crew);
    if (!number) return false;
    const std::int64_t brick = only_ != nullptr ? (*only_)[*number] : *number;
    std::vector<std::uint32_t> flags;
    load.flags = takes_flags_by_brick() ? &flags : nullptr;
    try {
        monitor_->check();
        load.frame = pass_.only_frame.value_or(brick / plan_.bricks.size());
        load.brick = plan_.bricks[brick % plan_.bricks.size()];
        pass_.regions_for(load.brick, load.regions);
        carrier.read(load, sources_);
    } catch (...) {
        fail(std::current_exception());  // before another carrier reads on from a broken source
        return false;
    }
    reading.unlock();

    const double share = static_cast<double>(voxel_count(load.brick.extent)) /
                         static_cast<double>(voxel_count(pass_.region.extent) * pass_.frames());
    double uncounted = plan_.seconds * share;
    const auto pulse = [&](double part) {
        const double counted = 0.9 * part * plan_.seconds * share;
        uncounted -= counted;
        monitor_->advance(counted);
        monitor_->check();
    };
    const auto merge = [&](const Reduction::Partial& partial) {
        const std::int64_t times = pass_.result_info().times;
        const std::lock_guard lock(sink_turn_);
        pass_.reduction->merge(load.frame % times, load.frame / times, partial);
    };
    const double busy = carrier.process(load, sink_turn_, pulse, merge);

    std::unique_lock lock(mutex_);
    if (++crew.done > 1)
        crew.seconds_per_brick = (crew.seconds_per_brick + busy) / 2;  // the first one compiles
    --crew.under_way;
    for (std::size_t i = 0; i < flags.size(); ++i)
        flags_[i] |= flags[i] & ~(only_ != nullptr ? Graph::changed : 0);
    if (!flags.empty() && (flags[pass_.results.front()] & Graph::changed) != 0) changed_.push_back(brick);
    if (ordered_sink_) written_.wait(lock, [&] { return bricks_written_ == *number || failure_; });
    if (failure_) return false;
    lock.unlock();
    {
        const std::lock_guard writing(sink_turn_);
        carrier.write(load);
    }
    lock.lock();
    ++bricks_written_;
    lock.unlock();
    written_.notify_all();
    monitor_->advance(uncounted);
    return true;
}

std::optional<std::int64_t> PassRun::take_brick(Crew& crew) {
    const std::lock_guard lock(mutex_);
    crew.retired = crew.retired || would_delay_the_end(crew);
    if (failure_ || next_brick_ == brick_count_ || crew.retired) return std::nullopt;
    ++crew.under_way;
    return next_brick_++;
}

/// Whether a much faster device would run out of work before this one had finished another brick. With a
/// sink that takes bricks in order, that happens as soon as all of its carriers wait for this one.
bool PassRun::would_delay_the_end(const Crew& crew) const {
    const std::int64_t left = brick_count_ - next_brick_;
    const auto ahead =
        static_cast<double>(ordered_sink_ ? std::min<std::int64_t>(left, 2 * plan_.carriers) : left);
    const double own = crew.seconds_per_brick * static_cast<double>(ordered_sink_ ? 1 : crew.under_way + 1);
    return std::any_of(crews_.begin(), crews_.end(), [&](const Crew& other) {
        return !other.retired && crew.seconds_per_brick > 2 * other.seconds_per_brick &&
               own > other.seconds_per_brick * (ahead + static_cast<double>(other.under_way));
    });
}

void PassRun::fail(std::exception_ptr failure) {
    const std::lock_guard lock(mutex_);
    if (!failure_) failure_ = std::move(failure);
    written_.notify_all();
}

void PassRun::pass_on_flags() {
    // A device that has had no brick still shows the flags of its last run.
    for (const Crew& crew : crews_) {
        if (!takes_flags_by_brick() && crew.device_run != nullptr && crew.done > 0)
            std::ranges::transform(flags_, crew.device_run->take_flags(), flags_.begin(), std::bit_or());
    }
    for (std::size_t i = 0; i < pass_.nodes.size(); ++i) {
        if (flags_[i] != 0) pass_.nodes[i].stage->on_flags(flags_[i], *monitor_);
    }
    if (flags_.back() != 0) pass_.reduction->on_flags(flags_.back(), *monitor_);
}

}  // namespace volfilter
