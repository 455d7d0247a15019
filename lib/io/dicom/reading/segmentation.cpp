// A segmentation has a frame for each segment in each slice, and leaves out the empty ones.

#include <algorithm>
#include <map>
#include <set>

#include "io/common/chunked/calibration.hpp"
#include "io/common/messages.hpp"
#include "io/dicom/meaning.hpp"
#include "io/dicom/pixels/decoder.hpp"
#include "io/dicom/reading/canvas.hpp"
#include "io/dicom/reading/grid.hpp"

namespace volfilter::io::dicom {
namespace {

/// Whether a gap has room for a slice that was left out.
bool has_room(double gap, double thickness) {
    return thickness > 0 && gap >= 1.9 * thickness;
}

/// The distance of which all heights are multiples, or 0. `heights` rise from 0.
double step_between(const std::vector<double>& heights, const Attributes& image) {
    std::vector<double> gaps;
    for (std::size_t i = 1; i < heights.size(); ++i) gaps.push_back(heights[i] - heights[i - 1]);
    const double least = std::ranges::min(gaps);
    const double thickness = std::abs(image.number(tag::slice_thickness, 0));
    // Slices may be a little thinner than they are apart.
    for (const double guess : {std::abs(image.number(tag::spacing_between_slices, 0)),
                               has_room(least, thickness) ? 0 : least, thickness}) {
        if (guess <= 0 || least < 0.9 * guess) continue;
        // Rounded positions would put a guess further out with every slice.
        double steps = 0;
        for (const double gap : gaps) steps += std::round(gap / guess);
        const double step = heights.back() / steps;
        const auto fits = [&](double height) {
            return std::abs(std::remainder(height, step)) <= std::clamp(0.1, 0.01 * step, 0.1 * step);
        };
        if (steps < 1e6 && std::abs(step - guess) < 0.1 * guess && std::ranges::all_of(heights, fits))
            return step;
    }
    return 0;
}

/// Frames lie straight above each other, along a tilted line, or each where its segment is.
std::vector<Piece> place_frames(const Series& series, const std::string& path, const ReadOptions& options,
                                VolumeInfo& info) {
    const Plane& plane = series.plane;
    const Point normal = plane.normal();
    std::vector<Point> positions;
    for (const Slice& slice : series.slices) {
        if (!slice.position && series.slices.size() > series.attributes.items(tag::segment_sequence).size())
            refuse("{} is a segmentation whose frames have no positions, so their order cannot be known",
                   path);
        positions.push_back(slice.position.value_or(Point{}));
    }
    const auto height_of = [&](const Point& at) { return dot(at, normal); };
    const Point lowest = std::ranges::min(positions, {}, height_of);
    const Point highest = std::ranges::max(positions, {}, height_of);
    std::vector<double> heights;
    heights.reserve(positions.size());
    for (const Point& at : positions) heights.push_back(dot(at - lowest, normal));
    std::ranges::sort(heights);
    heights.erase(
        std::unique(heights.begin(), heights.end(), [](double a, double b) { return b - a <= same_place; }),
        heights.end());

    const double stated = stated_distance(series.attributes);
    double distance = heights.size() > 1 ? step_between(heights, series.attributes) : stated > 0 ? stated : 1;
    const bool is_uneven = distance == 0;
    const double thickness = std::abs(series.attributes.number(tag::slice_thickness, 0));
    std::vector<double> gaps;
    if (is_uneven) {
        if (!options.even_slices) {
            refuse_without(
                "even-slices",
                "the slices of the segmentation {} are unevenly spaced, or leave gaps that their thickness "
                "does not divide; give --even-slices to put them onto an even grid",
                path);
        }
        for (std::size_t i = 1; i < heights.size(); ++i) gaps.push_back(heights[i] - heights[i - 1]);
        std::ranges::sort(gaps);
        const double usual = gaps[(gaps.size() - 1) / 2];
        distance = has_room(usual, thickness) ? thickness : usual;
        distance = heights.back() / std::min(std::round(heights.back() / distance), 1e6);
    }
    const auto aside = [&](const Point& at, const Point& step) {
        const Point rest = at - lowest - scaled(step, dot(at - lowest, normal) / distance);
        return plane.width > 0 ? Point{dot(rest, plane.along_row) / plane.width,
                                       dot(rest, plane.along_column) / plane.height, 0}
                               : Point{};
    };
    Point step =
        heights.size() > 1 ? scaled(highest - lowest, distance / heights.back()) : scaled(normal, distance);
    if (!std::ranges::all_of(positions, [&](const Point& at) { return norm(aside(at, step)) < 0.25; }))
        step = scaled(normal, distance);

    std::vector<Piece> pieces;
    Index least;
    for (std::size_t i = 0; i < positions.size(); ++i) {
        const Point shift = aside(positions[i], step);
        if (!(norm(shift) < 1e6) ||
            std::hypot(std::remainder(shift.x, 1), std::remainder(shift.y, 1)) >= 0.25)
            refuse("the frames of the segmentation {} do not lie on one grid", path);
        const Index start{std::lrint(shift.x), std::lrint(shift.y),
                          std::lrint(dot(positions[i] - lowest, normal) / distance)};
        least = {std::min(least.x, start.x), std::min(least.y, start.y), 0};
        const std::int64_t segment = series.slices[i].attributes->integer(tag::referenced_segment_number, 1);
        Piece piece{series.slices[i].frame, start, segment};
        if (!is_uneven) {
            pieces.push_back(piece);
            continue;
        }
        // A slice reaches halfway to its neighbour, unless there is room for another between them.
        const auto own = std::ranges::lower_bound(heights, dot(positions[i] - lowest, normal) - same_place);
        const auto reach = [&](double gap) {
            const bool is_apart = has_room(gap, thickness > 0 ? thickness : distance);
            return (is_apart ? std::min(gap, std::max(distance, thickness)) : gap) / 2;
        };
        const double from = own == heights.begin() ? 0 : *own - reach(*own - own[-1]);
        const double to = *own + (own + 1 == heights.end() ? distance / 2 : reach(own[1] - *own));
        for (piece.start.z = std::lrint(std::ceil(from / distance)); piece.start.z * distance < to;
             ++piece.start.z)
            pieces.push_back(piece);
    }
    for (Piece& piece : pieces) {
        piece.start = piece.start - least;
        const Index end = piece.start + Index{series.summary.columns, series.summary.rows, 1};
        for (int axis = 0; axis < 3; ++axis) info.extent[axis] = std::max(info.extent[axis], end[axis]);
    }
    if (plane.width > 0)
        info.geometry = geometry_of(
            plane, step, lowest + scaled(plane.step_x(), least.x) + scaled(plane.step_y(), least.y));
    return pieces;
}

/// Whether a pixel is neither 0 nor `full`.
bool has_fractions(const std::vector<Piece>& pieces, double full, const ReadOptions& options) {
    FrameDecoder decoder(options.scratch);
    Decoded held;
    return std::ranges::any_of(pieces, [&](const Piece& piece) {
        bool found = false;
        visit_type(piece.frame.format().type, [&]<class T>(T) {
            const std::span pixels(reinterpret_cast<const T*>(decoder.pixels(piece.frame, held)),
                                   piece.frame.format().values());
            found = std::ranges::any_of(
                pixels, [&](T value) { return value != 0 && static_cast<double>(value) != full; });
        });
        return found;
    });
}

void as_channels(const std::vector<Segment>& segments, VolumeInfo& info) {
    info.channels = std::ssize(segments);
    for (const Segment& segment : segments) {
        info.meaning.channel_names.push_back(segment.name);
        info.meaning.channel_colours.push_back(segment.colour);
    }
}

void as_labels(const std::vector<Segment>& segments, VolumeInfo& info) {
    info.content = Content::labels;
    for (const Segment& segment : segments) {
        if (segment.label == 0) continue;
        if (!segment.name.empty()) info.meaning.label_names[segment.label] = segment.name;
        if (segment.colour) info.meaning.label_colours[segment.label] = *segment.colour;
    }
}

}  // namespace

std::shared_ptr<Source> open_segmentation(Series series, const std::string& path,
                                          const ReadOptions& options) {
    pick_level(1, path, options);
    const Attributes& file = series.attributes;
    const PixelFormat& format = series.slices.front().frame.format();
    if (format.samples != 1) refuse("{} is damaged: a segmentation has one sample for each pixel", path);
    std::map<std::int64_t, Segment> by_number;
    for (const Attributes& item : file.items(tag::segment_sequence))
        by_number[item.integer(tag::segment_number, 0)] =
            segment_of(item, file.text(tag::specific_character_set));

    // Each piece's channel is first the number of its segment, and then that segment's place.
    VolumeInfo info{.type = format.type};
    std::vector<Piece> pieces = is_tiled(file) ? place_tiles(series.slices, path, options, info)
                                               : place_frames(series, path, options, info);
    for (std::size_t i = 0; is_tiled(file) && i < pieces.size(); ++i) {
        std::int64_t& number = pieces[i].channel;
        number =
            number < 0 ? series.slices[i].attributes->integer(tag::referenced_segment_number, 1) : number + 1;
    }
    const bool is_map = file.text(tag::segmentation_type) == "LABELMAP";
    for (const Piece& piece : pieces) {
        if (!is_map && (piece.channel < 1 || piece.channel > 65535))
            refuse("{} is damaged: a frame belongs to segment {}", path, piece.channel);
        if (!is_map) by_number.try_emplace(piece.channel, Segment{.label = piece.channel});
    }
    std::vector<Segment> segments;
    std::map<std::int64_t, std::int64_t> places;
    std::set<std::int64_t> labels;
    for (const auto& [number, segment] : by_number) {
        if (number < 1 || number > 65535) continue;
        places[number] = std::ssize(segments);
        labels.insert(segments.emplace_back(segment).label);
    }
    if (labels.size() < segments.size()) {
        for (const auto& [number, place] : places) segments[place].label = number;
    }
    for (Piece& piece : pieces) piece.channel = is_map ? 0 : places[piece.channel];

    const double full = std::max(1.0, file.number(tag::maximum_fractional_value, 255));
    if (is_map) {
        as_labels(segments, info);
    } else if (file.text(tag::segmentation_type) == "FRACTIONAL" && has_fractions(pieces, full, options)) {
        as_channels(segments, info);
        info.scaling.slope = 1 / full;
        info.meaning.content_is_stated = true;
    } else if (is_marked_as_mask(file) ||
               (file.text(tag::segments_overlap) != "NO" && pieces_overlap(pieces, options))) {
        as_channels(segments, info);
        info.type = PixelType::uint8;
        info.content = Content::mask;
        for (Piece& piece : pieces) piece.label = 1;
    } else {
        as_labels(segments, info);
        const std::int64_t most = std::ranges::max(segments, {}, &Segment::label).label;
        info.type = most < 256 ? PixelType::uint8 : most < 65536 ? PixelType::uint16 : PixelType::int64;
        for (Piece& piece : pieces) piece.label = segments[std::exchange(piece.channel, 0)].label;
    }
    describe(series, info);
    return canvas_source(std::move(info), std::move(pieces), 0, files_of(series, path), options);
}

}  // namespace volfilter::io::dicom
