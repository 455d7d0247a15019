#include "filters/registration/deformable/settings.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

namespace volfilter::registration::deformable {
namespace {

constexpr int last_iterations = 12;
constexpr int coarse_iterations = 40;
constexpr double window_sigma = 2;
constexpr double step_sigma = 1.1;
/// What each iteration smooths the field by. Coarse levels are stiffer, since they must not go astray.
constexpr double last_variance = 0.22;
constexpr double coarse_variance = 0.5;
/// How hard a change of volume is resisted. Much more would make the field swing.
constexpr float stiffness = 0.25F;
constexpr float longest_step = 0.5F;
constexpr float window_rate = 3;
constexpr float pair_rate = 4.5F;
/// With less, sharp edges overshoot and swing.
constexpr float gradient_noise = 0.03F;
/// The moving scan is resampled along an axis whose voxels differ from the level's by more than these ratios.
constexpr double finest_kept = 0.9;
constexpr double coarsest_kept = 1.2;

std::array<float, 3> gaussian_taps(double sigma) {
    const double first = std::exp(-0.5 / (sigma * sigma));
    const double second = std::exp(-2 / (sigma * sigma));
    const double sum = 1 + 2 * (first + second);
    return {static_cast<float>(1 / sum), static_cast<float>(first / sum), static_cast<float>(second / sum)};
}

}  // namespace

Settings::Settings(const Level& level, const Vec3<double>& spacing, bool is_first, bool is_last)
    // A scan too small for a pyramid has only one level to converge on.
    : iterations(is_last && !is_first ? last_iterations : coarse_iterations),
      forces{{}, longest_step, stiffness, window_rate, pair_rate, gradient_noise} {
    double finest = std::numeric_limits<double>::infinity();
    for (int axis = 0; axis < 3; ++axis) {
        if (level.extent.at(axis) > 1) finest = std::min(finest, spacing[axis]);
    }
    // A length is the same in every direction, so it has fewer of the longer voxels.
    for (int axis = 0; axis < 3; ++axis) {
        const double unit = level.extent.at(axis) > 1 ? finest / spacing[axis] : 1;
        forces.mobility.at(axis) = static_cast<float>(unit * unit);
        window.along.at(axis) = gaussian_taps(window_sigma * unit);
        spreading.along.at(axis) = gaussian_taps(step_sigma * unit);
        const auto variance = static_cast<float>((is_last ? last_variance : coarse_variance) * unit * unit);
        smoothing.along.at(axis) = {1 - variance, variance / 2, 0};
    }
}

Vec3<double> matching_factor(const Extent& moving, const Vec3<double>& size, const Level& level,
                             bool is_last) {
    Vec3<double> coarser{1, 1, 1};
    Vec3<double> matching{1, 1, 1};
    auto voxels = static_cast<double>(voxel_count(moving));
    for (int axis = 0; axis < 3; ++axis) {
        const auto side = static_cast<double>(moving[axis]);
        if (size[axis] < finest_kept) coarser[axis] = std::clamp(side / 4, 1.0, 1 / size[axis]);
        const bool grows = size[axis] > coarsest_kept && side > 1;
        matching[axis] = grows ? 1 / std::min(size[axis], double{most_refined}) : coarser[axis];
        // The axes are resampled one by one, so all that grow count, and none that shrinks.
        if (grows) voxels /= matching[axis];
    }
    return is_last && voxels <= most_enlarged * static_cast<double>(level.voxels()) ? matching : coarser;
}

}  // namespace volfilter::registration::deformable
