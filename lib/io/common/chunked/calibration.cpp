#include "io/common/chunked/calibration.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "core/affine.hpp"
#include "core/text.hpp"
#include "io/common/messages.hpp"

namespace volfilter::io {

void refuse_unless_lenient(const ReadOptions& options, const std::string& cause, std::string_view leniently) {
    const std::string message = fmt::format("{}; --lenient {}", cause, leniently);
    if (!options.lenient) throw FileError(message, {.remedy = "lenient"});
    warn(options.on_warning, message);
}

LengthUnit unit_for(const PartialScale& scale) {
    double finest = 1;
    for (int axis = 0; axis < 3; ++axis) {
        if (scale.has_unit[axis]) finest = std::min(finest, scale.step[axis]);
    }
    if (finest >= 0.1) return {1, "mm", "mm", "millimeter"};
    if (finest >= 1e-5) return {1e-3, "micron", "\u00b5m", "micrometer"};
    return {1e-6, "nm", "nm", "nanometer"};
}

void calibrate(VolumeInfo& info, Vec3<double> spacing, const Vec3<double>& origin, const std::string& path,
               const ReadOptions& options) {
    const auto given = [](double value) { return value > 0 && std::isfinite(value); };
    const double any = given(spacing.x) ? spacing.x : given(spacing.y) ? spacing.y : spacing.z;
    if (!given(any)) return;
    const Vec3<double> stated = spacing;
    for (int axis = 0; axis < 3; ++axis) {
        if (given(spacing[axis])) continue;
        if (info.extent[axis] > 1) {
            if (!options.spacing) {
                warn(options.on_warning,
                     fmt::format(
                         "{} has pixels of {:g}um but no spacing along {}; give all three with --spacing",
                         path, any * 1e3, "xyz"[axis]));
            }
            PartialScale partial;
            for (int other = 0; other < 3; ++other) {
                partial.has_unit[other] = given(stated[other]);
                if (partial.has_unit[other]) partial.step[other] = stated[other];
            }
            return partial.store(info);
        }
        spacing[axis] = any;
    }
    info.geometry = Geometry::from_spacing(spacing);
    for (int axis = 0; axis < 3; ++axis) info.geometry.affine[axis][3] = origin[axis] + 0.0;  // never -0
}

bool restore_affine(VolumeInfo& info, const Affine& own) {
    if (!info.geometry.spacing_known || !inverse(own)) return false;
    const Geometry geometry = Geometry::from_affine(own);
    for (int axis = 0; axis < 3; ++axis) {
        const double spacing = info.geometry.spacing()[axis];
        if (!(std::abs(geometry.spacing()[axis] - spacing) <= 2e-6 * spacing) ||
            info.geometry.affine[axis][3] != 0)
            return false;
    }
    info.geometry = geometry;
    for (const char* mark : {unoriented_tiff, unoriented_zarr}) {
        if (!is_axis_aligned(geometry)) info.metadata.erase(mark);
    }
    return true;
}

bool names_an_aside(std::string_view name) {
    std::string word = text::lower(text::trim(name));
    if (word.ends_with(" image")) word.resize(word.rfind(' '));
    return word == "label" || word == "macro" || word == "thumbnail" || word == "overview";
}

std::size_t pick_image(const std::vector<ListedImage>& images, const std::string& path,
                       const ReadOptions& options) {
    const std::optional<std::int64_t> place = text::to_integer(options.series.value_or(""));
    const bool all_aside = std::ranges::all_of(images, &ListedImage::is_aside);
    std::vector<std::size_t> matches;
    for (std::size_t i = 0; i < images.size(); ++i) {
        if (place            ? std::cmp_equal(*place, i)
            : options.series ? text::lower(images[i].name) == text::lower(*options.series)
                             : all_aside || !images[i].is_aside) {
            matches.push_back(i);
        }
    }
    if (matches.size() == 1) return matches[0];

    constexpr std::size_t most_listed = 40;
    std::string list;
    for (std::size_t i = 0; i < std::min(images.size(), most_listed); ++i) {
        const std::string line = fmt::format("{}  {}", images[i].remark, printable(images[i].name));
        if (!text::trim(line).empty()) list += fmt::format("\n  {}: {}", i, text::trim(line));
    }
    if (images.size() > most_listed) list += "\n  ...";
    if (!options.series) {
        refuse_without("series", "{} holds {} images; pick one with --series 0 to {}{}", path, images.size(),
                       images.size() - 1, list);
    }
    throw ArgumentError(fmt::format("{} has {} series {}; --series takes 0 to {}{}", path,
                                    matches.empty() ? "no" : "more than one", *options.series,
                                    images.size() - 1, list));
}

std::size_t pick_level(std::size_t count, const std::string& path, const ReadOptions& options) {
    const std::int64_t level = options.level.value_or(0);
    if (level < 0 || static_cast<std::size_t>(level) >= count) {
        throw ArgumentError(fmt::format("{} has no level {}; --level takes 0 to {}", path, level, count - 1));
    }
    return level;
}

VolumeInfo at_level(const VolumeInfo& info, const Extent& extent) {
    Affine to_finest{};
    for (int axis = 0; axis < 3; ++axis) {
        to_finest[axis][axis] = static_cast<double>(info.extent[axis]) / static_cast<double>(extent[axis]);
        to_finest[axis][3] = (to_finest[axis][axis] - 1) / 2;
    }
    VolumeInfo level = info;
    level.extent = extent;
    place_on(info, to_finest, level);
    return level;
}

}  // namespace volfilter::io
