#include "filters/bias/spline.hpp"

#include <algorithm>
#include <cmath>

namespace volfilter::bias {
namespace {

/// A volume that passes a knot by this much of a span begins no further one.
constexpr double slack = 1e-6;

}  // namespace

SplineAxis SplineAxis::over(std::int64_t side, double distance) {
    if (side == 1) return {1, 0, 0};
    const double length = static_cast<double>(side - 1) / distance;
    return {side, std::max((std::max(std::ceil(length - slack), 1.0) - length) / 2, 0.0), 1 / distance};
}

SplineAxis SplineAxis::refined() const {
    return {side, 2 * origin - std::floor(2 * origin), 2 * scale};
}

std::int64_t SplineAxis::controls() const {
    const double end = origin + static_cast<double>(side - 1) * scale;
    return 3 + std::max<std::int64_t>(std::llround(std::ceil(end - slack)), 1);
}

std::int64_t SplineAxis::first_at(std::int64_t position) const {
    return std::min(static_cast<std::int64_t>(origin + static_cast<double>(position) * scale),
                    controls() - 4);
}

std::array<double, 4> SplineAxis::basis_at(std::int64_t position) const {
    const double t = origin + static_cast<double>(position) * scale - static_cast<double>(first_at(position));
    const auto inner = [](double u) { return ((3 * u - 6) * u * u + 4) / 6; };
    return {std::pow(1 - t, 3) / 6, inner(t), inner(1 - t), std::pow(t, 3) / 6};
}

SplineGrid SplineGrid::refined(int times) const {
    SplineGrid grid = *this;
    for (int i = 0; i < times; ++i)
        grid.axes = {grid.axes.x.refined(), grid.axes.y.refined(), grid.axes.z.refined()};
    return grid;
}

std::vector<float> refined_controls(std::vector<float> controls, const SplineGrid& grid) {
    std::int64_t stride = 1;
    for (int axis = 0; axis < 3; ++axis) {
        const SplineAxis& coarse = grid.axes[axis];
        const std::int64_t before = coarse.controls();
        const std::int64_t after = coarse.refined().controls();
        const auto left_out = static_cast<std::int64_t>(2 * coarse.origin);
        std::vector<float> finer(controls.size() / before * after);
        for (std::int64_t i = 0; i < std::ssize(finer); ++i) {
            const std::int64_t place = i / stride % after + left_out;
            const auto at = [&](std::int64_t further) {
                const std::int64_t control = std::min(place / 2 + further, before - 1);
                return controls[(i / stride / after * before + control) * stride + i % stride];
            };
            finer[i] = place % 2 == 0 ? (at(0) + at(1)) / 2 : (at(0) + 6 * at(1) + at(2)) / 8;
        }
        controls = std::move(finer);
        stride *= after;
    }
    return controls;
}

}  // namespace volfilter::bias
