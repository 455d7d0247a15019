#include "io/common/chunked/calibration.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "core/text.hpp"

namespace volfilter::io {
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

bool has_anatomy(const VolumeInfo& info) {
    const bool marked = info.metadata.contains(unoriented_tiff) || info.metadata.contains(unoriented_zarr);
    return info.geometry.spacing_known && !(marked && info.geometry.orientation() == "RAS");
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
