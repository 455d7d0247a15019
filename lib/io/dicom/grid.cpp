// From the positions of slices to a grid: their order, repeats, time points, tilt and gaps.

#include <fmt/core.h>

#include <algorithm>
#include <numbers>
#include <set>
#include <tuple>

#include "io/common/chunked/calibration.hpp"
#include "io/dicom/series.hpp"

namespace volfilter::io::dicom {
namespace {

Point position_of(const Slice& slice) {
    return slice.position.value_or(Point{});
}

auto time_order(const Slice& slice) {
    return std::tuple(slice.temporal_index, slice.acquisition, slice.trigger_time, slice.acquired_at,
                      slice.instance, slice.frame_number);
}

void drop_copies(std::vector<Slice>& slices, const std::string& path, const ReadOptions& options) {
    // Careless anonymisers give all images one UID, so a copy must agree in place and time too.
    std::set<std::tuple<std::string, double, double, double, decltype(time_order(slices[0]))>> seen;
    const std::size_t copies = std::erase_if(slices, [&](const Slice& slice) {
        const Point at = position_of(slice);
        return !slice.identity.empty() &&
               !seen.emplace(slice.identity, at.x, at.y, at.z, time_order(slice)).second;
    });
    if (copies > 0)
        warn(options.on_warning,
             fmt::format("{} holds {} repeated slice(s); each is read once", path, copies));
}

/// Returns the number of time points.
std::int64_t sort_slices(std::vector<Slice>& slices, const Point& normal, const std::string& path) {
    const auto height = [&](const Slice& slice) { return dot(position_of(slice), normal); };
    std::ranges::stable_sort(slices, {}, height);
    std::ptrdiff_t times = 0;
    for (auto first = slices.begin(); first != slices.end();) {
        const auto last = std::find_if(first, slices.end(), [&](const Slice& slice) {
            return height(slice) - height(*first) > same_place;
        });
        std::ranges::stable_sort(first, last, {}, time_order);
        if (times == 0) times = last - first;
        if (last - first != times) {
            throw FileError(
                fmt::format("{} has repeated or missing slices: {} at {:g}mm ({}), but {} at {:g}mm ({}); "
                            "remove the extra ones",
                            path, times, height(slices[0]), slices[0].frame.path, last - first,
                            height(*first), first->frame.path));
        }
        if (const auto twin = std::ranges::adjacent_find(first, last, {}, time_order); twin != last) {
            throw FileError(
                fmt::format("{} has a repeated slice: {} and {} lie at one place and time; remove one", path,
                            twin->frame.path, (twin + 1)->frame.path));
        }
        first = last;
    }
    return times;
}

double time_step_of(const Series& series, std::int64_t times) {
    if (times == 1) return 0;
    const Slice& first = series.slices[0];
    const Slice& last = series.slices[times - 1];
    const auto steps = static_cast<double>(times - 1);
    for (const double step :
         {series.attributes.number(tag::frame_time, 0) / 1000,
          (last.trigger_time - first.trigger_time) / steps, (last.acquired_at - first.acquired_at) / steps,
          series.attributes.number(tag::temporal_resolution, 0) / 1000,
          series.attributes.number(tag::repetition_time, 0) / 1000}) {
        if (step > 0) return std::round(step * 1e5) / 1e5;
    }
    return 0;
}

/// `heights` are along the normal, from the first slice.
std::vector<Sample> sample_evenly(const std::vector<double>& heights, const std::vector<const Slice*>& slices,
                                  const std::string& path, const ReadOptions& options) {
    const std::size_t last = heights.size() - 1;
    std::vector<Sample> samples;
    std::vector<double> gaps;
    double worst = 0;  // in slices
    for (std::size_t i = 0; i <= last; ++i) {
        samples.push_back({static_cast<std::int64_t>(i)});
        if (i == 0) continue;
        gaps.push_back(heights[i] - heights[i - 1]);
        worst = std::max(worst, std::abs(heights[i] / heights[last] * last - i));
    }
    if (worst <= 0.01) return samples;
    // Positions that were rounded to a tenth of a millimetre come this far off.
    if (worst <= 0.1 && !options.even_slices) {
        warn(options.on_warning,
             fmt::format(
                 "the slices of {} lie up to {:.2g}mm off an even grid; --even-slices interpolates them",
                 path, worst * heights[last] / last));
        return samples;
    }

    std::vector<double> sorted = gaps;
    std::ranges::sort(sorted);
    const double usual = sorted[(sorted.size() - 1) / 2];
    if (!options.even_slices) {
        const std::size_t odd =
            std::ranges::max_element(gaps, {}, [&](double gap) { return std::abs(gap - usual); }) -
            gaps.begin();
        throw FileError(
            fmt::format("the slices of {} are unevenly spaced: there is a gap of {:.4g}mm between {} and {}, "
                        "where {:.4g}mm is usual\n"
                        "add the missing slices, or give --even-slices to interpolate onto an even grid",
                        path, gaps[odd], slices[odd]->frame.path, slices[odd + 1]->frame.path, usual));
    }
    const double steps = std::round(heights[last] / usual);
    if (steps > 1e6)
        throw FileError(fmt::format("the slices of {} lie too far apart for an even grid", path));
    samples.clear();
    for (std::int64_t z = 0, below = 0; z <= static_cast<std::int64_t>(steps); ++z) {
        const double height = heights[last] * z / steps;
        while (static_cast<std::size_t>(below) < last && heights[below + 1] <= height + 1e-4 * usual) ++below;
        const double weight =
            static_cast<std::size_t>(below) < last ? (height - heights[below]) / gaps[below] : 0;
        samples.push_back({below, weight < 1e-4 ? 0 : weight});
    }
    return samples;
}

}  // namespace

Grid arrange(Series& series, const std::string& path, const ReadOptions& options) {
    const Attributes& image = series.attributes;
    std::vector<Slice>& all = series.slices;
    drop_copies(all, path, options);
    const Point normal = cross(series.along_row, series.along_column);
    double thickness = std::abs(image.number(tag::spacing_between_slices, 0));
    if (thickness == 0) thickness = std::abs(image.number(tag::slice_thickness, 0));

    const auto has_position = [](const Slice& slice) { return slice.position.has_value(); };
    const bool placed = std::ranges::any_of(all, has_position);
    if (const auto lost = std::ranges::find_if_not(all, has_position); placed && lost != all.end()) {
        throw FileError(
            fmt::format("{} gives no position, and the other slices of its series do; repair or remove it",
                        lost->frame.path));
    }
    const bool is_film = image.number(tag::frame_time, 0) > 0;
    if (!placed) {
        std::ranges::stable_sort(
            all, {}, [](const Slice& slice) { return std::tuple(slice.instance, slice.frame_number); });
        // Each time point counts its own slices; the frames of a film all lie in one place.
        std::map<double, int> counts;
        for (Slice& slice : all) {
            slice.position = scaled(
                normal, is_film ? 0 : counts[slice.temporal_index]++ * (thickness > 0 ? thickness : 1));
        }
    }
    Grid grid;
    grid.times = sort_slices(all, normal, path);
    grid.time_step = time_step_of(series, grid.times);

    const Point origin = position_of(all.front());
    std::vector<const Slice*> slices;
    std::vector<double> heights;
    for (std::size_t i = 0; i < all.size(); i += grid.times) {
        slices.push_back(&all[i]);
        heights.push_back(dot(position_of(all[i]) - origin, normal));
    }
    std::vector<double> pixel = image.numbers(tag::pixel_spacing);
    if (pixel.size() != 2) pixel = image.numbers(tag::imager_pixel_spacing);
    const bool has_pixel = pixel.size() == 2 && pixel[0] > 0 && pixel[1] > 0;

    // With a tilted gantry this is not along the normal, and the affine is sheared.
    const Point span = position_of(*slices.back()) - origin;
    for (const Slice& slice : all) {
        const Point from_origin = position_of(slice) - origin;
        const double share = slices.size() > 1 ? dot(from_origin, normal) / heights.back() : 0;
        const double aside = norm(from_origin - scaled(span, share));
        if (has_pixel && aside > std::max(0.1, 0.25 * pixel[0])) {
            throw FileError(
                fmt::format("the slices of {} form no straight stack: {} lies {:.3g}mm to the side", path,
                            slice.frame.path, aside));
        }
    }
    grid.samples = sample_evenly(heights, slices, path, options);
    if (!has_pixel) return grid;
    if (!placed && thickness == 0 && slices.size() > 1) {
        if (!options.spacing)
            warn(options.on_warning,
                 fmt::format("{} gives no distance between slices; give the spacing with --spacing", path));
        return grid;
    }

    const Point step = slices.size() > 1 ? scaled(span, 1.0 / static_cast<double>(grid.samples.size() - 1))
                                         : scaled(normal, thickness > 0 ? thickness : 1);
    // Pixel Spacing gives the distance between rows first.
    const std::array columns{scaled(series.along_row, pixel[1]), scaled(series.along_column, pixel[0]), step,
                             origin};
    Affine affine{};
    for (int row = 0; row < 3; ++row) {
        for (int column = 0; column < 4; ++column)
            affine[row][column] = (row < 2 ? -1 : 1) * columns[column][row] + 0.0;
    }
    grid.geometry = Geometry::from_affine(affine);
    grid.tilt = std::atan2(norm(cross(step, normal)), dot(step, normal)) * 180 / std::numbers::pi;
    return grid;
}

}  // namespace volfilter::io::dicom
