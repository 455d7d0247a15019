#include "io/preview/layout.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "core/affine.hpp"
#include "core/anatomy.hpp"
#include "core/tiling.hpp"
#include "filters/pictures/plane.hpp"

namespace volfilter::io::preview {
namespace {

constexpr std::int64_t panel_side = 448;
constexpr std::int64_t margin = 22;
constexpr std::int64_t page_side = 2 * (panel_side + 2 * margin);

/// The volume's grid, in a world of its own if it has no place in any.
VolumeInfo placed(const VolumeInfo& volume) {
    VolumeInfo grid{volume.extent, PixelType::float32, Geometry::from_affine(volume.geometry.affine)};
    const bool spans_space = inverse(grid.geometry.affine).has_value();
    if (!spans_space) grid.geometry.affine = Geometry{}.affine;
    if (!spans_space || !has_anatomy(volume)) {
        grid.geometry = Geometry::from_spacing(grid.geometry.spacing());
        grid.metadata[unoriented_tiff];
    }
    return grid;
}

/// Of the planes across that index axis.
Slice::Direction normal_across(const VolumeInfo& grid, int axis) {
    const std::array<double, 4> row = inverse(grid.geometry.affine).value()[axis];
    return {row[0], row[1], row[2]};
}

/// The side of a pixel at which such a plane just fits a square of so many.
double fitting_pixel(VolumeInfo grid, int axis, std::int64_t side) {
    grid.extent[axis] = 1;
    const Slice fitted{.normal = normal_across(grid, axis), .size = PictureSize{side, side}};
    return on_plane(grid, pictures::plane_of(fitted, grid)).geometry.spacing().x;
}

/// With no index, it is the projection along the axis.
Panel panel_across(const VolumeInfo& grid, int axis, std::optional<std::int64_t> index, double pixel) {
    Panel panel{grid.whole(), grid, {}, {}};
    if (index) {
        panel.voxels.start[axis] = *index;
        panel.voxels.extent[axis] = 1;
    }
    const Vec3<double> spacing = grid.geometry.spacing();
    Vec3<double> factor;
    for (int i = 0; i < 3; ++i) {
        const auto side = static_cast<double>(grid.extent[i]);
        const double cells = i == axis ? 1 : std::clamp(std::round(side * spacing[i] / pixel), 1.0, side);
        panel.cells.extent[i] = std::min(static_cast<std::int64_t>(cells), page_side);
        factor[i] = i == axis ? 1 : side / static_cast<double>(panel.cells.extent[i]);
    }
    panel.cells.geometry.affine =
        product(grid.geometry.starting_at(panel.voxels.start).affine, coarse_to_fine(factor));
    panel.slice = {
        .normal = normal_across(grid, axis), .pixel = mm(pixel), .interpolation = Interpolation::nearest};
    panel.pixels.extent = pictures::plane_of(panel.slice, panel.cells).extent;
    return panel;
}

Geometry place_of_pixels(const Panel& panel) {
    return on_plane(panel.cells, pictures::plane_of(panel.slice, panel.cells)).geometry;
}

/// In the middle of each edge of `box`, where the panel's axes lead.
void add_letters(std::vector<Sign>& signs, const Panel& panel, const Region& box) {
    const std::string towards = place_of_pixels(panel).orientation();
    const bool is_patient = has_anatomy(panel.cells);
    const auto letter = [&](int axis, std::string_view ends) {
        return ends[std::string_view("RLAPSI").find(towards[axis])];
    };
    const std::string_view ahead = is_patient ? "RLAPSI" : "X Y Z ";
    const std::string_view behind = is_patient ? "LRPAIS" : " X Y Z";
    const std::int64_t x = box.start.x + box.extent.x / 2;
    const std::int64_t y = box.start.y + box.extent.y / 2;
    signs.insert(signs.end(), {{box.start.x - margin / 2 - 1, y, letter(0, behind)},
                               {box.end().x + margin / 2 + 1, y, letter(0, ahead)},
                               {x, box.start.y - margin / 2 - 2, letter(1, behind)},
                               {x, box.end().y + margin / 2 + 2, letter(1, ahead)}});
}

/// On the edges, in line with a point of the world.
void add_ticks(std::vector<Sign>& signs, const Panel& panel, const Vec3<double>& point) {
    const Vec3<double> at = Point(point, Unit::mm).in_voxels(place_of_pixels(panel));
    const Region& box = panel.pixels;
    const std::int64_t x = box.start.x + std::clamp<std::int64_t>(std::llround(at.x), 0, box.extent.x - 1);
    const std::int64_t y = box.start.y + std::clamp<std::int64_t>(std::llround(at.y), 0, box.extent.y - 1);
    signs.insert(
        signs.end(),
        {{box.start.x, y, '-'}, {box.end().x, y, '-'}, {x, box.start.y, '|'}, {x, box.end().y, '|'}});
}

Index voxel_at(const Point& point, const VolumeInfo& volume) {
    const Vec3<double> at = point.in_voxels(volume.geometry);
    Index voxel;
    for (int axis = 0; axis < 3; ++axis) {
        const double nearest = std::floor(at[axis] + 0.5);
        if (!(nearest >= 0 && nearest < static_cast<double>(volume.extent[axis]))) {
            throw ArgumentError(fmt::format("{} lies outside the volume, at {:.1f},{:.1f},{:.1f}vox of {}",
                                            to_string(point), at.x, at.y, at.z, to_string(volume.extent)),
                                {.parameter = "at"});
        }
        voxel[axis] = static_cast<std::int64_t>(nearest);
    }
    return voxel;
}

/// The index axis that runs most nearly between those ends.
int axis_between(const VolumeInfo& grid, const char* ends) {
    return static_cast<int>(grid.geometry.orientation().find_first_of(ends));
}

void lay_out_views(PageLayout& page, const VolumeInfo& grid, const std::optional<Index>& marked) {
    const std::array axes{axis_between(grid, "SI"), axis_between(grid, "AP"), axis_between(grid, "RL")};
    const Index middle = marked.value_or(Index{grid.extent.x / 2, grid.extent.y / 2, grid.extent.z / 2});
    double pixel = 0;
    for (const int axis : axes) pixel = std::max(pixel, fitting_pixel(grid, axis, panel_side));
    page.extent = {page_side, page_side, 1};
    for (std::int64_t i = 0; i < 4; ++i) {
        const int axis = axes[i % 3];
        Panel& panel = page.panels.emplace_back(
            panel_across(grid, axis, i < 3 ? std::optional(middle[axis]) : std::nullopt, pixel));
        panel.pixels.start = {page_side / 4 * (i % 2 * 2 + 1) - panel.pixels.extent.x / 2,
                              page_side / 4 * (i / 2 * 2 + 1) - panel.pixels.extent.y / 2, 0};
        add_letters(page.signs, panel, panel.pixels);
        if (marked && i < 3) add_ticks(page.signs, panel, grid.geometry.starting_at(middle).to_world({}));
    }
    for (int i = 0; i < 3; ++i)
        page.signs.push_back({page_side - 40 + 13 * i, page_side - margin / 2, "MAX"[i]});
}

/// The slices lie in the middles of equal parts of the volume, from the lowest up.
void lay_out_montage(PageLayout& page, const VolumeInfo& grid, std::int64_t count) {
    constexpr std::int64_t gap = 2;
    const int axis = axis_between(grid, "SI");
    const std::int64_t depth = grid.extent[axis];
    count = std::min(count, depth);
    const auto columns = static_cast<std::int64_t>(std::ceil(std::sqrt(count)));
    const double pixel = fitting_pixel(grid, axis, 2 * panel_side / columns - gap);
    Extent pitch;
    for (std::int64_t i = 0; i < count; ++i) {
        const std::int64_t part = grid.geometry.orientation()[axis] == 'S' ? i : count - 1 - i;
        Panel& panel =
            page.panels.emplace_back(panel_across(grid, axis, (2 * part + 1) * depth / (2 * count), pixel));
        pitch = panel.pixels.extent + Extent{gap, gap, 0};
        panel.pixels.start = {margin + i % columns * pitch.x, margin + i / columns * pitch.y, 0};
    }
    const Region all{{margin, margin, 0},
                     {columns * pitch.x - gap, ceil_div(count, columns) * pitch.y - gap, 1}};
    page.extent = all.end() + Extent{margin, margin, 0};
    add_letters(page.signs, page.panels.front(), all);
}

}  // namespace

PageLayout::PageLayout(const VolumeInfo& volume, const std::optional<Point>& at, std::optional<int> montage)
    : projects(!montage) {
    if (montage) {
        lay_out_montage(*this, placed(volume), *montage);
    } else {
        lay_out_views(*this, placed(volume), at ? std::optional(voxel_at(*at, volume)) : std::nullopt);
    }
}

}  // namespace volfilter::io::preview
