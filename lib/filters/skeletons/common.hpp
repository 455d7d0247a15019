#pragma once

#include <string>
#include <string_view>

#include "volfilter/step.hpp"

namespace volfilter::skeletons {

/// Work-groups of the GPU schedules are this wide, and `group_rows` high.
inline constexpr std::int64_t group_width = 32;
std::int64_t group_rows(const Target& target);

/// The kernel `name` of a file under kernels/, built for this launch.
Kernel built_in(const Launch& launch, std::string_view file, const std::string& name,
                const std::string& options = {});

/// Work-items of a CPU schedule: one for each core, or fewer if there is little to do.
std::int64_t cpu_workers(const Target& target, const Extent& extent);

/// Whole voxels within a radius along each axis. Throws past `limit`, and if a radius above zero reaches
/// none.
Extent reach_of(const Vec3<double>& radius, std::int64_t limit);

/// Spacings are stored with limited precision, so a radius reaches this much further, relatively.
inline constexpr double radius_slack = 1e-4;

/// Throws unless voxels of `type` can hold the fill of a constant border; `exactly`, or after rounding.
void require_fill(Border border, double fill, PixelType type, bool exactly);

/// The options of every filter that reads beyond the border.
template <class Filter>
void declare_border(Declaration<Filter>& step) {
    step.option("border", &Filter::border, "What lies beyond the edge, as in scipy.ndimage");
    step.option("fill", &Filter::fill, "The value beyond the edge, with --border constant");
}

/// The description of a result whose values have a new type and meaning.
VolumeInfo with_values(VolumeInfo info, PixelType type, Content content = Content::intensity);

}  // namespace volfilter::skeletons
