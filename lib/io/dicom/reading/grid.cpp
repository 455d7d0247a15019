// From the positions of slices to a grid: their tilt and their gaps.

#include "io/dicom/reading/grid.hpp"

#include <algorithm>
#include <tuple>

#include "io/common/messages.hpp"
#include "io/dicom/reading/order.hpp"

namespace volfilter::io::dicom {
namespace {

Point position_of(const Slice& slice) {
    return slice.position.value_or(Point{});
}

/// With nothing else to go by, each time point's slices follow their instance numbers.
void rank_by_number(std::vector<Slice>& slices, const std::string& path, const ReadOptions& options) {
    std::ranges::stable_sort(slices, {}, [](const Slice& slice) {
        return std::tuple(slice.moment.temporal_index, slice.moment.instance, slice.frame.number);
    });
    double stride = 0;
    for (std::size_t i = 0; i < slices.size(); ++i) {
        Slice& slice = slices[i];
        const bool follows = i > 0 && slices[i - 1].moment.temporal_index == slice.moment.temporal_index;
        slice.rank = follows ? slices[i - 1].rank.value_or(0) + 1 : 0;
        if (!follows || slice.frame.file == slices[i - 1].frame.file) continue;
        const std::string& before = slices[i - 1].frame.path();
        const double gap = slice.moment.instance - slices[i - 1].moment.instance;
        if (gap == 0) {
            refuse(
                "the order of the slices of {} cannot be known: {} and {} have no positions, and no instance "
                "numbers "
                "that differ",
                path, before, slice.frame.path());
        }
        if (stride == 0) stride = gap;
        if (gap != stride && !options.lenient) {
            refuse_without("lenient",
                           "the slices of {} have no positions, and their instance numbers skip near {}; add "
                           "the missing slices, or give --lenient",
                           path, before);
        }
    }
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
    if (worst <= 0.1 && !options.even_slices) {
        // Positions that were rounded to a tenth of a millimetre come this far off.
        const double off = worst * heights[last] / last;
        if (off <= 0.1 + same_place) return samples;
        if (!options.lenient) {
            refuse_without("even-slices",
                           "the slices of {} lie up to {:.2g}mm off an even grid; give --even-slices to "
                           "interpolate them, or --lenient to read them as they are",
                           path, off);
        }
        return samples;
    }

    std::vector<double> sorted = gaps;
    std::ranges::sort(sorted);
    const double usual = sorted[(sorted.size() - 1) / 2];
    if (!options.even_slices) {
        const std::size_t odd =
            std::ranges::max_element(gaps, {}, [&](double gap) { return std::abs(gap - usual); }) -
            gaps.begin();
        refuse_without("even-slices",
                       "the slices of {} are unevenly spaced: there is a gap of {:.4g}mm between {} and {}, "
                       "where {:.4g}mm is usual\n"
                       "add the missing slices, or give --even-slices to interpolate onto an even grid",
                       path, gaps[odd], slices[odd]->frame.path(), slices[odd + 1]->frame.path(), usual);
    }
    const double steps = std::round(heights[last] / usual);
    if (!(steps <= 1e6)) refuse("the slices of {} lie too far apart for an even grid", path);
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

double stated_distance(const Attributes& image) {
    const double between = std::abs(image.number(tag::spacing_between_slices, 0));
    return between > 0 ? between : std::abs(image.number(tag::slice_thickness, 0));
}

Geometry geometry_of(const Plane& plane, const Point& step, const Point& origin) {
    const std::array columns{plane.step_x(), plane.step_y(), step, origin};
    Affine affine{};
    for (int row = 0; row < 3; ++row) {
        for (int column = 0; column < 4; ++column) affine[row][column] = mirrored(columns[column])[row];
    }
    return Geometry::from_affine(affine);
}

Grid arrange(Series& series, const std::string& path, const ReadOptions& options) {
    const Plane& plane = series.plane;
    std::vector<Slice>& all = series.slices;
    const Point normal = plane.normal();
    const double thickness = stated_distance(series.attributes);

    Grid grid;
    const auto has_position = [](const Slice& slice) { return slice.position.has_value(); };
    grid.is_placed = std::ranges::any_of(all, has_position);
    if (const auto lost = std::ranges::find_if_not(all, has_position); grid.is_placed && lost != all.end())
        refuse("{} gives no position, and the other slices of its series do; repair or remove it",
               lost->frame.path());
    if (!grid.is_placed) {
        if (!std::ranges::all_of(all, [](const Slice& slice) { return slice.rank.has_value(); }))
            rank_by_number(all, path, options);
        // A slice may be thinner than `same_place`.
        for (Slice& slice : all) slice.position = scaled(normal, slice.rank.value_or(0));
    }
    grid.times = sort_slices(all, normal, path, options);

    const Point origin = position_of(all.front());
    std::vector<const Slice*> slices;
    std::vector<double> heights;
    for (std::size_t i = 0; i < all.size(); i += grid.times) {
        slices.push_back(&all[i]);
        heights.push_back(dot(position_of(all[i]) - origin, normal));
    }
    // With a tilted gantry this is not along the normal, and the affine is sheared.
    const Point span = position_of(*slices.back()) - origin;
    for (const Slice& slice : all) {
        const Point from_origin = position_of(slice) - origin;
        const double share = slices.size() > 1 ? dot(from_origin, normal) / heights.back() : 0;
        const double aside = norm(from_origin - scaled(span, share));
        if (plane.height > 0 && aside > std::max(0.1, 0.25 * plane.height)) {
            refuse("the slices of {} form no straight stack: {} lies {:.3g}mm to the side", path,
                   slice.frame.path(), aside);
        }
    }
    grid.samples = sample_evenly(heights, slices, path, options);
    if (plane.height == 0) return grid;
    if (!grid.is_placed && thickness == 0 && slices.size() > 1) {
        if (!options.spacing)
            warn(options.on_warning, "{} gives no distance between slices; give the spacing with --spacing",
                 path);
        return grid;
    }

    const double distance = thickness > 0 ? thickness : 1;
    const Point step = slices.size() > 1
                           ? scaled(span, (grid.is_placed ? 1 : distance) / (grid.samples.size() - 1))
                           : scaled(normal, distance);
    grid.geometry = geometry_of(plane, step, grid.is_placed ? origin : Point{});
    return grid;
}

}  // namespace volfilter::io::dicom
