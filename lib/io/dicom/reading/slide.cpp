// A whole slide: tiles, in focal planes and optical paths, at several levels of resolution.

#include <algorithm>
#include <map>
#include <set>

#include "io/common/chunked/calibration.hpp"
#include "io/common/messages.hpp"
#include "io/dicom/dataset/parser.hpp"
#include "io/dicom/reading/canvas.hpp"
#include "io/dicom/reading/grid.hpp"
#include "io/dicom/reading/images.hpp"

namespace volfilter::io::dicom {
namespace {

bool names_its_place(const Attributes& tile) {
    return !tile.bytes(tag::column_position_in_total_image_pixel_matrix).empty() &&
           tile.text(tag::dimension_organization_type) != "TILED_FULL";
}

/// Micrometres. Scanners that follow the tissue's surface give each tile of a single plane its own.
double depth_of(const Attributes& tile) {
    return tile.number(tag::z_offset_in_slide_coordinate_system, 0);
}

/// Puts the tiles that share a place into focal planes, by their depths. Returns the distance between the
/// planes in millimetres, or 0.
double stack_tiles(const std::vector<Slice>& slices, std::vector<Piece>& pieces) {
    std::set<double> depths;
    std::map<std::tuple<std::int64_t, std::int64_t, std::string_view, std::int64_t>, std::set<double>> places;
    const auto depths_at = [&](std::size_t i) -> std::set<double>& {
        const Attributes& tile = *slices[i].attributes;
        return places[{pieces[i].start.x, pieces[i].start.y, tile.text(tag::optical_path_identifier),
                       tile.integer(tag::referenced_segment_number, 0)}];
    };
    std::size_t deepest = 0;
    for (std::size_t i = 0; i < slices.size(); ++i) {
        depths.insert(depth_of(*slices[i].attributes));
        depths_at(i).insert(depth_of(*slices[i].attributes));
        deepest = std::max(deepest, depths_at(i).size());
    }
    if (deepest == 1) return 0;
    const bool is_flat = depths.size() == deepest;
    for (std::size_t i = 0; i < slices.size(); ++i) {
        const std::set<double>& own = is_flat ? depths : depths_at(i);
        pieces[i].start.z = std::distance(own.begin(), own.find(depth_of(*slices[i].attributes)));
    }
    return is_flat ? (*depths.rbegin() - *depths.begin()) / 1000 / static_cast<double>(deepest - 1) : 0;
}

}  // namespace

std::vector<Piece> place_tiles(const std::vector<Slice>& slices, const std::string& path,
                               const ReadOptions& options, VolumeInfo& info) {
    const Attributes& first = *slices.front().attributes;
    const PixelFormat& format = slices.front().frame.format();
    info.extent = {first.integer(tag::total_pixel_matrix_columns, 0),
                   first.integer(tag::total_pixel_matrix_rows, 0), 1};
    const std::int64_t across = (info.extent.x + format.columns - 1) / format.columns;
    const std::int64_t down = (info.extent.y + format.rows - 1) / format.rows;
    const std::int64_t planes =
        std::max<std::int64_t>(first.integer(tag::total_pixel_matrix_focal_planes, 1), 1);
    const bool is_sparse = names_its_place(first);
    std::vector<Piece> pieces;
    for (const Slice& slice : slices) {
        const Attributes& tile = *slice.attributes;
        if (is_sparse) {
            pieces.push_back({slice.frame,
                              {tile.integer(tag::column_position_in_total_image_pixel_matrix, 1) - 1,
                               tile.integer(tag::row_position_in_total_image_pixel_matrix, 1) - 1, 0},
                              -1});
            continue;
        }
        // PS3.3 C.7.6.17.3: along rows, down columns, through focal planes, and then the next path or
        // segment.
        const std::int64_t number =
            std::max<std::int64_t>(tile.integer(tag::concatenation_frame_offset_number, 0), 0) +
            slice.frame.number;
        pieces.push_back({slice.frame,
                          {number % across * format.columns, number / across % down * format.rows,
                           number / across / down % planes},
                          number / across / down / planes});
    }
    const std::int64_t count = std::ssize(pieces);
    if (!is_sparse &&
        (count % across != 0 || count / across % down != 0 || count / across / down % planes != 0)) {
        refuse("{} lacks tiles: its {} frame(s) do not fill {} plane(s) of {}x{} pixels", path, count, planes,
               info.extent.x, info.extent.y);
    }
    double distance = is_sparse ? stack_tiles(slices, pieces) : 0;
    for (const Piece& piece : pieces) info.extent.z = std::max(info.extent.z, piece.start.z + 1);
    if (distance == 0) distance = stated_distance(first);
    const Plane plane = image_of(first).plane;
    calibrate(info, {plane.width, plane.height, distance}, {}, path, options);
    info.metadata[unoriented_dicom] = "true";
    return pieces;
}

std::shared_ptr<Source> open_slide(Series series, const std::string& path, const ReadOptions& options) {
    const auto width_of = [](const Slice& slice) {
        return slice.attributes->integer(tag::total_pixel_matrix_columns, 0);
    };
    std::set<std::int64_t, std::greater<>> widths;
    for (const Slice& slice : series.slices) widths.insert(width_of(slice));
    const std::int64_t width =
        *std::next(widths.begin(), static_cast<std::ptrdiff_t>(pick_level(widths.size(), path, options)));
    const std::vector<std::string> files = files_of(series, path);
    std::erase_if(series.slices, [&](const Slice& slice) { return width_of(slice) != width; });
    series.attributes = *series.slices.front().attributes;

    const Slice& first = series.slices.front();
    const PixelFormat& format = first.frame.format();
    if (first.values.table) refuse("{} is a slide with a look-up table, which volfilter does not read", path);
    VolumeInfo info{.type = format.type, .scaling = first.values.rescale};
    std::vector<Piece> pieces = place_tiles(series.slices, path, options, info);

    // A level may have one file for all of its optical paths, or one for each.
    std::vector<std::string> paths;
    std::set<std::array<std::int64_t, 4>> taken;
    for (std::size_t i = 0; i < pieces.size(); ++i) {
        const Attributes& tile = *series.slices[i].attributes;
        const std::span<const Attributes> listed = tile.items(tag::optical_path_sequence);
        Piece& piece = pieces[i];
        const auto item = piece.channel >= 0
                              ? listed.begin() + std::min(piece.channel, std::ssize(listed))
                              : std::ranges::find(listed, tile.text(tag::optical_path_identifier),
                                                  [](const Attributes& each) {
                                                      return each.text(tag::optical_path_identifier);
                                                  });
        const Attributes& own = item == listed.end() ? tile : *item;
        std::string name(own.text(tag::optical_path_identifier));
        if (name.empty()) name = std::to_string(std::max<std::int64_t>(piece.channel, 0) + 1);
        piece.channel = std::ranges::find(paths, name) - paths.begin();
        if (piece.channel == std::ssize(paths)) {
            paths.push_back(name);
            const std::string_view description = own.text(tag::optical_path_description);
            info.meaning.channel_names.push_back(
                to_utf8(description.empty() ? name : description, tile.text(tag::specific_character_set)));
        }
        if (!taken.insert({piece.channel, piece.start.z, piece.start.y, piece.start.x}).second)
            refuse("{} has two tiles for one place, of which one is in {}; open one file", path,
                   piece.frame.path());
    }
    info.channels = std::ssize(paths) * format.samples;
    if (paths.size() == 1 || format.samples > 1) info.meaning.channel_names.clear();
    if (paths.size() == 1 && format.samples == 3) info.content = Content::colour;
    describe(series, info);
    if (widths.size() > 1) info.metadata["info.levels"] = std::to_string(widths.size());
    // Scanners leave out the tiles of bare glass, which is white in transmitted light.
    const double background = format.samples == 3 ? std::ldexp(1, std::min(format.bits_stored, 16)) - 1 : 0;
    return canvas_source(std::move(info), std::move(pieces), std::min(background, highest_value(format.type)),
                         files, options);
}

}  // namespace volfilter::io::dicom
