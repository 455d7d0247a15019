#include "io/common/reuse.hpp"

#include <algorithm>
#include <cmath>
#include <optional>

#include "core/affine.hpp"

namespace volfilter::io {
namespace {

/// The old axis that a new one runs along. `map` takes new indices to old ones.
std::optional<int> old_axis_along(const Affine& map, int axis, const Vec3<double>& old_spacing) {
    const auto length = [&](int row) { return std::abs(map[row % 3][axis]) * old_spacing[row % 3]; };
    for (int row = 0; row < 3; ++row) {
        // NIfTI's quaternions are no more exact than this.
        if (length(row + 1) + length(row + 2) < 1e-3 * length(row)) return row;
    }
    return std::nullopt;
}

}  // namespace

bool is_whole(const Scaling& scaling) {
    return scaling.slope == std::trunc(scaling.slope) && scaling.intercept == std::trunc(scaling.intercept);
}

bool is_stored_as(const VolumeInfo& info, PixelType type, const Scaling& scaling) {
    // Headers round to float32.
    const auto is_near = [](double a, double b) { return std::abs(a - b) <= 2e-7 * std::abs(b); };
    return info.type == type && is_near(info.scaling.slope, scaling.slope) &&
           is_near(info.scaling.intercept, scaling.intercept);
}

bool mark_holds(Content content, const VolumeInfo& info, bool is_stored_as_written) {
    if (content == Content::vectors || content == Content::colour) return true;
    if (content == Content::intensity) return is_stored_as_written;
    // Labels are often given a wider or narrower type, and stay what they are.
    const bool is_recast = content == Content::labels && is_integer(info.type) && info.scaling.is_identity();
    return is_whole(info.scaling) && (is_stored_as_written || is_recast);
}

Regridding regridding_since(const Affine& written, const Extent& written_extent, const VolumeInfo& now) {
    const std::optional<Affine> to_index = inverse(written);
    if (!to_index || !inverse(now.geometry.affine)) return Regridding::unknown;
    const Geometry before = Geometry::from_affine(written);
    if (now.extent == written_extent && same_grid(before, now.geometry, now.extent))
        return Regridding::same_world;

    const Affine map = product(*to_index, now.geometry.affine);
    bool point_alike = true;
    bool is_in_step = true;
    bool is_within = true;
    bool is_around = true;
    for (int axis = 0; axis < 3; ++axis) {
        const std::optional<int> old = old_axis_along(map, axis, before.spacing());
        if (!old) return Regridding::unknown;
        const double step = map[*old][axis];
        point_alike = point_alike && *old == axis && step > 0;

        // In old voxels, how far the new ends lie inside the old ones.
        const double first = map[*old][3];
        const double last = first + step * static_cast<double>(now.extent[axis] - 1);
        const double low = std::min(first, last);
        const double high = static_cast<double>(written_extent[*old] - 1) - std::max(first, last);
        // Another spacing for as many voxels is an edit of the header, and no new sampling.
        const bool is_resampled = std::abs(std::abs(step) - 1) > 1e-4;
        is_in_step = is_in_step && (is_resampled ? now.extent[axis] != written_extent[*old]
                                                 : std::abs(first - std::round(first)) < 0.01);
        const double slack = is_resampled ? std::max(std::abs(step), 1.0) : 0.5;
        is_within = is_within && std::min(low, high) > -slack;
        is_around = is_around && std::max(low, high) < slack;
    }
    if (is_in_step && (is_within || is_around)) return Regridding::same_world;
    return point_alike ? Regridding::same_axes : Regridding::unknown;
}

}  // namespace volfilter::io
