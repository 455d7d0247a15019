#include "io/chunked/calibration.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <initializer_list>

#include "core/text.hpp"

namespace volfilter::io {
namespace {

struct Spellings {
    double factor;
    std::string_view names;
};

std::optional<double> look_up(std::string_view unit, std::initializer_list<Spellings> table) {
    const std::string word = text::lower(text::trim(unit));
    for (const Spellings& row : table) {
        for (const std::string_view name : text::words(row.names)) {
            if (word == name || (name.size() > 3 && word == std::string(name) + 's')) return row.factor;
        }
    }
    return {};
}

}  // namespace

std::optional<double> millimetres_per(std::string_view unit) {
    // The micro sign comes as UTF-8, as Greek mu, as Latin-1, and as an escape in a Java property.
    return look_up(unit, {{1e-9, "pm picometer"},
                          {1e-7, "\u00c5 \u212b \xc5 \\u00c5 \\u212b angstrom"},
                          {1e-6, "nm nanometer nanometre"},
                          {1e-3, "um \u00b5m \u03bcm \xb5m \\u00b5m \\u03bcm micron micrometer micrometre"},
                          {1, "mm millimeter millimetre"},
                          {10, "cm centimeter centimetre"},
                          {25.4, "in inch inches"},
                          {100, "dm decimeter"},
                          {1e3, "m meter metre"}});
}

std::optional<double> seconds_per(std::string_view unit) {
    return look_up(unit, {{1e-9, "ns nanosecond"},
                          {1e-6, "us \u00b5s \\u00b5s usec microsecond"},
                          {1e-3, "ms msec millisecond"},
                          {1, "s sec second"},
                          {60, "min minute"},
                          {3600, "h hr hour"},
                          {86400, "d day"}});
}

LengthUnit unit_for(const Geometry& geometry) {
    const Vec3<double> spacing = geometry.spacing();
    const double finest = std::min({spacing.x, spacing.y, spacing.z});
    if (finest >= 0.1) return {1, "mm", "mm", "millimeter"};
    if (finest >= 1e-5) return {1e-3, "micron", "\u00b5m", "micrometer"};
    return {1e-6, "nm", "nm", "nanometer"};
}

void calibrate(VolumeInfo& info, Vec3<double> spacing, const Vec3<double>& origin, const std::string& path,
               const ReadOptions& options) {
    const auto given = [](double value) { return value > 0 && std::isfinite(value); };
    const double any = given(spacing.x) ? spacing.x : given(spacing.y) ? spacing.y : spacing.z;
    if (!given(any)) return;
    for (int axis = 0; axis < 3; ++axis) {
        if (given(spacing[axis])) continue;
        if (info.extent[axis] > 1) {
            if (!options.spacing) {
                warn(options.on_warning,
                     fmt::format(
                         "{} has pixels of {:g}um but no spacing along {}; give all three with --spacing",
                         path, any * 1e3, "xyz"[axis]));
            }
            return;
        }
        spacing[axis] = any;
    }
    info.geometry = Geometry::from_spacing(spacing);
    for (int axis = 0; axis < 3; ++axis) info.geometry.affine[axis][3] = origin[axis] + 0.0;  // never -0
}

bool is_axis_aligned(const Geometry& geometry) {
    const Vec3<double> spacing = geometry.spacing();
    for (int row = 0; row < 3; ++row) {
        for (int axis = 0; axis < 3; ++axis) {
            const double expected = row == axis ? spacing[axis] : 0;
            if (std::abs(geometry.affine[row][axis] - expected) > 1e-6 * spacing[axis]) return false;
        }
    }
    return true;
}

std::size_t pick_image(std::size_t count, const std::string& path, const ReadOptions& options) {
    if (!options.series) {
        if (count > 1) {
            warn(options.on_warning,
                 fmt::format("{} holds {} images, and the first is read; pick one with --series 0 to {}",
                             path, count, count - 1));
        }
        return 0;
    }
    const std::int64_t number = text::to_integer(*options.series).value_or(-1);
    if (number < 0 || static_cast<std::size_t>(number) >= count) {
        throw ArgumentError(
            fmt::format("{} has no series {}; --series takes 0 to {}", path, *options.series, count - 1));
    }
    return number;
}

std::size_t pick_level(std::size_t count, const std::string& path, const ReadOptions& options) {
    const std::int64_t level = options.level.value_or(0);
    if (level < 0 || static_cast<std::size_t>(level) >= count) {
        throw ArgumentError(fmt::format("{} has no level {}; --level takes 0 to {}", path, level, count - 1));
    }
    return level;
}

}  // namespace volfilter::io
