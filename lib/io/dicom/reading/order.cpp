// The order of the slices at one position, and what that fourth axis stands for.

#include "io/dicom/reading/order.hpp"

#include <algorithm>
#include <set>
#include <span>
#include <tuple>

#include "io/common/messages.hpp"

namespace volfilter::io::dicom {
namespace {

using Position = std::span<Slice>;

auto by_scanner(const Slice& slice) {
    const Moment& at = slice.moment;
    return std::tie(at.temporal_index, at.reference_time, at.acquisition, at.phase, at.trigger_time,
                    at.offset, at.acquired_at, at.counters);
}

auto by_number(const Slice& slice) {
    return std::tie(slice.moment.instance, slice.moment.indices, slice.frame.number);
}

auto by_weighting(const Slice& slice) {
    const auto& [b_value, direction] = slice.gradient;
    return std::tuple(std::round(b_value), std::round(direction.x * 1e3), std::round(direction.y * 1e3),
                      std::round(direction.z * 1e3), slice.contrast);
}

const std::vector<double>& by_indices(const Slice& slice) {
    return slice.moment.indices;
}

bool same_gradient(const Slice& one, const Slice& other) {
    const Meaning::Gradient& a = one.gradient;
    const Meaning::Gradient& b = other.gradient;
    // The slice gradients add a little to each slice's weighting.
    return std::abs(a.b_value - b.b_value) <= 4 + 0.02 * a.b_value &&
           (a.b_value < 50 || norm(a.direction - b.direction) < 0.05);
}

bool same_weighting(const Slice& one, const Slice& other) {
    return same_gradient(one, other) && one.contrast == other.contrast;
}

/// The first slice that differs from the first position's slice of the same time point.
template <class Same>
const Slice* first_misfit(const std::vector<Position>& positions, Same same) {
    for (const Position& position : positions) {
        const auto misfit = std::ranges::mismatch(position, positions.front(), same).in1;
        if (misfit != position.end()) return &*misfit;
    }
    return nullptr;
}

/// Returns the first of two slices that the key does not tell apart, if there are any.
template <class Key>
const Slice* sort_each(const std::vector<Position>& positions, Key key) {
    const Slice* twin = nullptr;
    for (const Position& position : positions) {
        std::ranges::stable_sort(position, {}, key);
        const auto found = std::ranges::adjacent_find(position, {}, key);
        if (twin == nullptr && found != position.end()) twin = &*found;
    }
    return twin;
}

void sort_in_time(const std::vector<Position>& positions, const std::string& path) {
    const auto is_right = [&](const Slice* twin, auto same) {
        return !twin && !first_misfit(positions, same);
    };
    const auto as_numbered = [](const Slice& slice) {
        return std::tuple_cat(by_scanner(slice), by_number(slice));
    };
    const auto as_weighted = [](const Slice& slice) {
        return std::tuple_cat(by_scanner(slice), by_weighting(slice), by_number(slice));
    };
    const auto weighting_first = [](const Slice& slice) {
        return std::tuple_cat(by_weighting(slice), by_scanner(slice), by_number(slice));
    };
    if (is_right(sort_each(positions, by_indices), same_gradient) ||
        is_right(sort_each(positions, as_numbered), same_weighting) ||
        is_right(sort_each(positions, as_weighted), same_weighting) ||
        // Some sequences give each slice an inversion time of its own.
        is_right(sort_each(positions, as_numbered), same_gradient)) {
        return;
    }
    if (const Slice* twin = sort_each(positions, weighting_first)) {
        refuse(
            "{} has a repeated slice: {} and {} lie at one place, and nothing tells their order; remove one",
            path, twin->frame.path(), (twin + 1)->frame.path());
    }
    if (const Slice* misfit = first_misfit(positions, same_gradient)) {
        refuse("the slices of {} do not all have the same diffusion gradients: {} fits no volume", path,
               misfit->frame.path());
    }
}

/// Whether the times lie as evenly as a scanner's clock can show.
bool is_even(const std::vector<double>& times, double step) {
    const bool whole_seconds =
        std::ranges::all_of(times, [](double time) { return time == std::rint(time); });
    const double tolerance = std::max(0.1 * step, whole_seconds ? 1.0 : 0.0);
    for (std::size_t i = 0; i < times.size(); ++i) {
        if (std::abs(times[i] - step * i) > tolerance) return false;
    }
    return true;
}

/// From the first, by the first clock that runs forwards.
std::vector<double> times_of(std::span<const Slice> slices) {
    for (const auto clock :
         {&Moment::offset, &Moment::trigger_time, &Moment::acquired_at, &Moment::reference_time}) {
        std::vector<double> times;
        for (const Slice& slice : slices)
            times.push_back(std::round((slice.moment.*clock - slices[0].moment.*clock) * 1e5) / 1e5);
        if (std::ranges::is_sorted(times) && times.back() > 0 && std::isfinite(times.back())) return times;
    }
    return {};
}

}  // namespace

void drop_copies(std::vector<Slice>& slices, const std::string& path, const ReadOptions& options) {
    // Careless anonymisers give all images one UID, so a copy must agree in place and time too.
    std::set<std::tuple<std::string, std::array<double, 4>, Moment, std::int64_t, double>> seen;
    const std::size_t copies = std::erase_if(slices, [&](const Slice& slice) {
        const Point at = slice.position.value_or(Point{});
        return !slice.identity.empty() &&
               !seen.emplace(slice.identity, std::array{at.x, at.y, at.z, slice.rank.value_or(0)},
                             slice.moment, slice.frame.number, slice.gradient.b_value)
                    .second;
    });
    if (copies > 0)
        warn(options.on_warning, "{} holds {} repeated slice(s); each is read once", path, copies);
}

std::int64_t sort_slices(std::vector<Slice>& slices, const Point& normal, const std::string& path,
                         const ReadOptions& options) {
    const auto height = [&](const Slice& slice) { return dot(slice.position.value_or(Point{}), normal); };
    std::ranges::stable_sort(slices, {}, height);
    std::vector<Position> positions;
    for (auto first = slices.begin(); first != slices.end();) {
        const auto last = std::find_if(first, slices.end(), [&](const Slice& slice) {
            return height(slice) - height(*first) > same_place;
        });
        if (positions.emplace_back(first, last).size() != positions.front().size()) {
            refuse(
                "{} has repeated or missing slices: {} at {:g}mm ({}), but {} at {:g}mm ({}); remove the "
                "extra ones",
                path, positions.front().size(), height(slices[0]), slices[0].frame.path(), last - first,
                height(*first), first->frame.path());
        }
        first = last;
    }
    const Position& lowest = positions.front();
    if (lowest.size() == 1) return 1;
    sort_in_time(positions, path);

    const auto same_index = [](const Slice& a, const Slice& b) {
        return a.moment.temporal_index == b.moment.temporal_index;
    };
    const Slice* misfit = first_misfit(positions, same_index);
    if (misfit != nullptr && !same_index(lowest.front(), lowest.back()) && !options.lenient) {
        refuse_without("lenient",
                       "the slices of {} do not all have the same time points: {} fits no volume; add the "
                       "missing files, or give --lenient",
                       path, misfit->frame.path());
    }
    return std::ssize(lowest);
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
    std::vector<double> times = times_of(slices);
    const double step = times.empty() ? 0 : times.back() / static_cast<double>(info.times - 1);
    if (times.empty() || (is_weighted && !is_even(times, step))) {
        info.time_step = stated;
    } else if (!is_even(times, step)) {
        info.meaning.frame_times = std::move(times);
    } else {
        // A clock jitters, and a stated step that agrees with it is exact.
        const auto agrees = [&](double exact) { return std::abs(exact - step) < 0.005 * step; };
        info.time_step = agrees(repetition) ? repetition
                         : agrees(stated)   ? stated
                                            : std::round(step * 1e5) / 1e5;
    }
}

}  // namespace volfilter::io::dicom
