// The order of the slices at one position.

#include "io/dicom/reading/order.hpp"

#include <algorithm>
#include <map>
#include <set>
#include <span>
#include <tuple>

#include "io/common/messages.hpp"
#include "io/dicom/reading/clock.hpp"

namespace volfilter::io::dicom {
namespace {

auto by_scanner(const Slice& slice) {
    const Moment& at = slice.moment;
    return std::tie(at.temporal_index, at.reference_time, at.acquisition, at.phase, at.trigger_time,
                    at.offset, at.acquired_at, at.counters, at.made_as);
}

auto by_number(const Slice& slice) {
    return std::tie(slice.moment.instance, slice.moment.indices, slice.frame.number, slice.settings);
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
}

/// Puts each position's settings into the order that they have at the position before it. Returns a slice
/// that is left over. Settings may also change altogether along the stack, as from one bed position to the
/// next.
const Slice* align_settings(const std::vector<Position>& positions) {
    const Slice* misfit = nullptr;
    for (std::size_t i = 1; i < positions.size(); ++i) {
        const Position& own = positions[i];
        const Position& before = positions[i - 1];
        if (std::ranges::equal(own, before, {}, &Slice::settings, &Slice::settings)) continue;
        std::multimap<std::string_view, std::size_t> places;
        for (std::size_t place = 0; place < before.size(); ++place)
            places.emplace(before[place].settings, place);
        std::vector<std::size_t> targets;
        const Slice* left_over = nullptr;
        for (const Slice& slice : own) {
            const auto place = places.lower_bound(slice.settings);
            if (place == places.end() || place->first != slice.settings) {
                left_over = &slice;
            } else {
                targets.push_back(place->second);
                places.erase(place);
            }
        }
        if (left_over == nullptr) {
            std::vector<Slice> aligned(own.size());
            for (std::size_t from = 0; from < own.size(); ++from)
                aligned[targets[from]] = std::move(own[from]);
            std::ranges::move(aligned, own.begin());
        } else if (!targets.empty() && misfit == nullptr) {
            misfit = left_over;
        }
    }
    return misfit;
}

}  // namespace

void drop_copies(std::vector<Slice>& slices, const std::string& path, const ReadOptions& options) {
    // Careless anonymisers give all images one UID, so a copy must agree in place and time too.
    std::set<std::tuple<std::string, std::array<double, 4>, Moment, std::int64_t, double, std::string>> seen;
    const std::size_t copies = std::erase_if(slices, [&](const Slice& slice) {
        const Point at = slice.position.value_or(Point{});
        return !slice.identity.empty() &&
               !seen.emplace(slice.identity, std::array{at.x, at.y, at.z, slice.rank.value_or(0)},
                             slice.moment, slice.frame.number, slice.gradient.b_value, slice.settings)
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
    for (const Position& position : positions) unwind_clocks(position);
    count_by_content_time(positions);
    sort_in_time(positions, path);
    const Slice* misfit = align_settings(positions);
    if (const Slice* other = first_misfit(positions, same_gradient)) {
        refuse("the slices of {} do not all have the same diffusion gradients: {} fits no volume", path,
               other->frame.path());
    }

    const auto same_index = [](const Slice& a, const Slice& b) {
        return a.moment.temporal_index == b.moment.temporal_index;
    };
    if (misfit == nullptr) {
        misfit = same_index(lowest.front(), lowest.back()) ? first_out_of_step(positions)
                                                           : first_misfit(positions, same_index);
    }
    if (misfit != nullptr && !options.lenient) {
        refuse_without("lenient",
                       "the slices of {} do not all have the same time points: {} fits no volume; add the "
                       "missing files, or give --lenient",
                       path, misfit->frame.path());
    }
    return std::ssize(lowest);
}

}  // namespace volfilter::io::dicom
