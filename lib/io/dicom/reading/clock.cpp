#include "io/dicom/reading/clock.hpp"

#include <algorithm>
#include <tuple>

namespace volfilter::io::dicom {
namespace {

using Clock = double Moment::*;
using Readings = std::vector<double>;

constexpr double hour = 3600;
constexpr double one_day = 24 * hour;

auto by_count(const Slice& slice) {
    return std::tie(slice.moment.temporal_index, slice.moment.acquisition, slice.moment.instance,
                    slice.frame.number);
}

bool is_counted_upwards(std::span<const Slice> slices) {
    return std::ranges::adjacent_find(slices, std::greater_equal(), by_count) == slices.end();
}

Readings readings_of(std::span<const Slice> slices, Clock clock) {
    Readings readings;
    readings.reserve(slices.size());
    for (const Slice& slice : slices) readings.push_back(slice.moment.*clock);
    return readings;
}

/// There must be two readings or more.
Readings gaps_of(const Readings& readings) {
    Readings gaps(readings.size() - 1);
    for (std::size_t i = 0; i < gaps.size(); ++i) gaps[i] = readings[i + 1] - readings[i];
    return gaps;
}

/// Whether the scanner cut its times of day to whole seconds.
bool is_coarse(const Readings& readings, Clock clock) {
    return clock == &Moment::acquired_at &&
           std::ranges::all_of(readings, [](double time) { return time == std::rint(time); });
}

/// Files may have no date, or that of the start of the series.
void pass_midnight(Position position, Clock clock) {
    std::ranges::stable_sort(position, {}, [&](const Slice& slice) { return slice.moment.*clock; });
    const Readings times = readings_of(position, clock);
    if (std::floor(times.front() / one_day) != std::floor(times.back() / one_day)) return;
    const Readings gaps = gaps_of(times);
    const auto longest = std::ranges::max_element(gaps);
    if (*longest <= 12 * hour || is_counted_upwards(position)) return;
    const std::int64_t morning = longest - gaps.begin() + 1;
    std::rotate(position.begin(), position.begin() + morning, position.end());
    if (*longest <= 18 * hour && !is_counted_upwards(position)) return;
    for (Slice& slice : position.last(morning)) slice.moment.*clock += one_day;
}

/// Once, in the small hours, the clock goes back by an hour less the time between two images.
void pass_end_of_summer(Position position, Clock clock) {
    std::ranges::stable_sort(position, {}, by_count);
    const Readings gaps = gaps_of(readings_of(position, clock));
    const auto back = std::ranges::min_element(gaps);
    const Position later = position.subspan(back - gaps.begin() + 1);
    if (*back < -hour || *back > 600 - hour || std::fmod(later[0].moment.*clock, one_day) >= 4 * hour ||
        std::ranges::count_if(gaps, [](double gap) { return gap < 0; }) > 1 || !is_counted_upwards(position))
        return;
    for (Slice& slice : later) slice.moment.*clock += hour;
}

/// Whether nearly all of `own`, less the delay, are among `first`, which rise.
bool keeps_time(const Readings& own, const Readings& first, double delay, double tolerance) {
    const auto strays = std::ranges::count_if(own, [&](double time) {
        const auto next = std::ranges::lower_bound(first, time - delay - tolerance);
        return next == first.end() || *next > time - delay + tolerance;
    });
    return strays <= std::max<std::int64_t>(1, std::ssize(own) / 8);
}

/// A clock tells only if all positions keep its time: exactly, or each with a delay of its own. The phases of
/// a heart that changes its rate do not, nor do the passes of a table that goes to and fro.
const Slice* out_of_step_by(const std::vector<Position>& positions, Clock clock, bool may_lag) {
    const Readings first = readings_of(positions.front(), clock);
    const double least = std::ranges::min(gaps_of(first));
    if (!(least > 0) || first.size() < (may_lag ? 5 : 3)) return nullptr;
    const double tolerance = may_lag ? 0.05 * least : 0;
    const double allowed = std::max(least / 4, is_coarse(first, clock) ? 1.0 : 0.0);
    const Slice* misfit = nullptr;
    for (const Position& position : positions) {
        const Readings own = readings_of(position, clock);
        double delay = may_lag ? own.front() - first.front() : 0;
        if (may_lag && !keeps_time(own, first, delay, tolerance)) delay = own.back() - first.back();
        if (!keeps_time(own, first, delay, tolerance)) return nullptr;
        for (std::size_t i = 0; misfit == nullptr && i < own.size(); ++i) {
            if (std::abs(own[i] - delay - first[i]) > allowed) misfit = &position[i];
        }
    }
    return misfit;
}

/// In seconds from the first.
struct Times {
    Readings each;
    bool coarse = false;

    double farthest_from(double step) const {
        double farthest = 0;
        for (std::size_t i = 0; i < each.size(); ++i)
            farthest = std::max(farthest, std::abs(each[i] - step * i));
        return farthest;
    }

    /// Whether they lie as evenly as their clock can show.
    bool is_even(double step) const {
        if (farthest_from(step) <= 0.1 * step) return true;
        // Whole seconds give gaps of two lengths. But 1 and 2 are also what a missing volume gives.
        const auto [least, most] = std::ranges::minmax(gaps_of(each));
        return coarse && least >= 2 && most - least <= 1 && farthest_from(step) < 1;
    }
};

/// By the first clock that runs forwards.
Times times_of(std::span<const Slice> slices) {
    for (const Clock clock :
         {&Moment::offset, &Moment::trigger_time, &Moment::acquired_at, &Moment::reference_time}) {
        Readings times = readings_of(slices, clock);
        const bool coarse = is_coarse(times, clock);
        for (double& time : times) time = std::round((time - slices[0].moment.*clock) * 1e5) / 1e5;
        if (std::ranges::is_sorted(times) && times.back() > 0 && std::isfinite(times.back()))
            return {std::move(times), coarse};
    }
    return {};
}

/// By the first counter that rises in ones, which skips where a volume is missing.
Times counted_times(std::span<const Slice> slices, double step) {
    for (const Clock counter : {&Moment::temporal_index, &Moment::acquisition}) {
        Readings times = readings_of(slices, counter);
        if (std::ranges::min(gaps_of(times)) != 1) continue;
        for (double& time : times) time = (time - slices[0].moment.*counter) * step;
        if (times.back() > 0 && std::isfinite(times.back())) return {std::move(times)};
    }
    return {};
}

}  // namespace

void unwind_clocks(Position position) {
    for (const Clock clock : {&Moment::acquired_at, &Moment::made_at}) {
        const auto [least, most] = std::ranges::minmax(readings_of(position, clock));
        if (most - least > 12 * hour) pass_midnight(position, clock);
        if (most - least >= hour - 600) pass_end_of_summer(position, clock);
    }
}

void count_by_content_time(const std::vector<Position>& positions) {
    // The span of time that each volume would have.
    Readings starts = readings_of(positions.front(), &Moment::made_at);
    std::ranges::sort(starts);
    if (starts.front() == starts.back()) return;
    Readings ends = starts;
    for (const Position& position : positions) {
        Readings own = readings_of(position, &Moment::made_at);
        std::ranges::sort(own);
        for (std::size_t i = 0; i < own.size(); ++i) {
            starts[i] = std::min(starts[i], own[i]);
            ends[i] = std::max(ends[i], own[i]);
        }
    }
    for (std::size_t i = 1; i < starts.size(); ++i) {
        if (starts[i] <= ends[i - 1] && starts[i - 1] != ends[i]) return;
    }
    const auto volume_of = [&](const Slice& slice) {
        return static_cast<double>(std::ranges::lower_bound(ends, slice.moment.made_at) - ends.begin());
    };
    bool numbers_serve = true;
    for (const Position& position : positions) {
        std::ranges::stable_sort(position, {}, by_count);
        numbers_serve = numbers_serve && is_counted_upwards(position) &&
                        std::ranges::equal(position, positions.front(), {}, volume_of, volume_of);
    }
    if (numbers_serve) return;
    for (const Position& position : positions) {
        for (Slice& slice : position) slice.moment.made_as = volume_of(slice);
    }
}

const Slice* first_out_of_step(const std::vector<Position>& positions) {
    for (const Clock clock : {&Moment::reference_time, &Moment::acquisition, &Moment::phase,
                              &Moment::trigger_time, &Moment::offset, &Moment::acquired_at}) {
        for (const bool may_lag : {false, true}) {
            if (const Slice* misfit = out_of_step_by(positions, clock, may_lag)) return misfit;
        }
    }
    return nullptr;
}

void describe_times(const Series& series, VolumeInfo& info) {
    const std::span<const Slice> slices = std::span(series.slices).first(info.times);
    // Scanners give a b-value of 0, or nearly so, to images of any kind.
    const bool is_weighted =
        std::ranges::any_of(slices, [](const Slice& slice) { return slice.gradient.b_value >= 5; });
    if (is_weighted) {
        for (const Slice& slice : slices) info.meaning.gradients.push_back(slice.gradient);
    }
    if (info.times == 1) return;

    const auto seconds = [&](const Tag& tag) {
        return std::max(0.0, series.attributes.number(tag, 0) / 1000);
    };
    const double repetition = seconds(tag::repetition_time);
    const double stated = seconds(tag::frame_time) > 0            ? seconds(tag::frame_time)
                          : seconds(tag::temporal_resolution) > 0 ? seconds(tag::temporal_resolution)
                                                                  : repetition;
    Times times = times_of(slices);
    if (times.each.empty() || (times.coarse && times.farthest_from(stated) < 1))
        times = counted_times(slices, stated);
    const double step = times.each.empty() ? 0 : times.each.back() / static_cast<double>(info.times - 1);
    if (times.each.empty() || (is_weighted && !times.is_even(step))) {
        info.time_step = stated;
    } else if (!times.is_even(step)) {
        info.meaning.frame_times = std::move(times.each);
    } else {
        // A clock jitters, and a stated step that agrees with it is exact.
        const auto agrees = [&](double exact) { return std::abs(exact - step) < 0.005 * step; };
        info.time_step = agrees(repetition) ? repetition
                         : agrees(stated)   ? stated
                                            : std::round(step * 1e5) / 1e5;
    }
}

}  // namespace volfilter::io::dicom
