#include "filters/smoothing/taps.hpp"

#include <fmt/core.h>

#include <cmath>
#include <numeric>

namespace volfilter {

std::vector<double> gaussian_taps(double sigma, double truncate) {
    // Sums of more taps than this could drift past the stated accuracy.
    constexpr double max_radius = 65536;
    const double radius = std::floor(truncate * sigma + 0.5);
    if (!(radius <= max_radius)) {
        throw ArgumentError(
            fmt::format("a sigma of {:g} voxels reaches past the limit of {} voxels", sigma, max_radius));
    }
    if (radius == 0) return {1};
    std::vector<double> taps(2 * static_cast<std::size_t>(radius) + 1);
    for (std::size_t i = 0; i < taps.size(); ++i)
        taps[i] = std::exp(-0.5 * std::pow((static_cast<double>(i) - radius) / sigma, 2));
    const double sum = std::accumulate(taps.begin(), taps.end(), 0.0);
    for (double& tap : taps) tap /= sum;
    return taps;
}

frameworks::SeparableTaps gaussian_taps(const Vec3<double>& sigma, double truncate) {
    return {gaussian_taps(sigma.x, truncate), gaussian_taps(sigma.y, truncate),
            gaussian_taps(sigma.z, truncate)};
}

namespace {

std::array<std::vector<double>, 3> derivatives_on_axis(double sigma) {
    std::vector<double> smooth = gaussian_taps(sigma, 4);
    if (smooth.size() == 1) smooth = {0, 1, 0};
    if (smooth.size() == 3) return {smooth, {-0.5, 0, 0.5}, {1, -2, 1}};

    const std::int64_t radius = std::ssize(smooth) / 2;
    double second_moment = 0;
    double fourth_moment = 0;
    for (std::int64_t k = -radius; k <= radius; ++k) {
        second_moment += std::pow(k, 2) * smooth[radius + k];
        fourth_moment += std::pow(k, 4) * smooth[radius + k];
    }
    std::array<std::vector<double>, 3> taps{smooth};
    for (std::int64_t k = -radius; k <= radius; ++k) {
        taps[1].push_back(smooth[radius + k] * static_cast<double>(k) / second_moment);
        taps[2].push_back(smooth[radius + k] * 2 * (std::pow(k, 2) - second_moment) /
                          (fourth_moment - second_moment * second_moment));
    }
    return taps;
}

}  // namespace

std::array<frameworks::SeparableTaps, 3> derivative_taps(const Vec3<double>& sigma) {
    std::array<frameworks::SeparableTaps, 3> sets;
    for (int axis = 0; axis < 3; ++axis) {
        std::array<std::vector<double>, 3> orders{{{1}, {0}, {0}}};
        if (sigma[axis] > 0 || sigma == Vec3<double>{}) orders = derivatives_on_axis(sigma[axis]);
        for (int order = 0; order < 3; ++order) sets[order][axis] = std::move(orders[order]);
    }
    return sets;
}

}  // namespace volfilter
