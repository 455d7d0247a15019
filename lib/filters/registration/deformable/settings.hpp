#pragma once

#include "filters/registration/deformable/grid.hpp"

/// What the deformable solver does on each level. One setting serves all scans: lengths are in the level's
/// voxels, and forces hardly depend on contrast.
namespace volfilter::registration::deformable {

/// As in deformable.cl.
struct Taps {
    std::array<std::array<float, 3>, 3> along{};
};

struct Forces {
    std::array<float, 3> mobility{};
    float longest_step = 0;
    float stiffness = 0;
    float window_rate = 0;
    float pair_rate = 0;
    float gradient_noise = 0;
};

struct Settings {
    Settings() = default;
    Settings(const Level& level, const Vec3<double>& spacing, bool is_first, bool is_last);

    int iterations = 0;
    Forces forces;
    /// The filters of a correlation's window, of the force, and of the field.
    Taps window, spreading, smoothing;
};

inline constexpr int iterations_per_histogram = 5;

/// The moving scan is made finer only up to this many times the voxels of the fixed one, and by this much
/// along an axis.
inline constexpr double most_enlarged = 1.5;
inline constexpr std::int64_t most_refined = 4;

/// By how much to shrink the moving scan, whose voxels have `size` in those of the level. Scans that differ
/// in sharpness seem to have their edges in different places. So it gets about the level's voxels, and on the
/// last level even if that means more of them.
Vec3<double> matching_factor(const Extent& moving, const Vec3<double>& size, const Level& level,
                             bool is_last);

}  // namespace volfilter::registration::deformable
