#include "filters/morphology/nearness.hpp"

#include <algorithm>
#include <cmath>

#include "core/step_products.hpp"

namespace volfilter {
namespace {

StepProducts products_within(const Metric& metric, const Extent& reach) {
    // No window is this wide, so a longer step would be no further; and the squares stay within 64 bits.
    constexpr double longest = 2000;
    double shortest = HUGE_VAL;
    for (int a = 0; a < 3; ++a) {
        if (reach[a] > 0 && metric.spacing[a] > 0) shortest = std::min(shortest, metric.spacing[a]);
    }
    Vec3<double> steps;
    for (int a = 0; a < 3; ++a) steps[a] = reach[a] > 0 ? std::min(metric.spacing[a] / shortest, longest) : 0;
    return whole_products(steps, metric.cosines);
}

}  // namespace

Nearness::Nearness(const frameworks::Footprint& footprint, Border border, const VolumeInfo& grid) {
    const Metric metric(grid.geometry, grid.extent);
    // Folding brings a row nearer along one axis, which is nearer in the world only at right angles.
    Extent sides = grid.extent;
    for (int axis = 0; axis < 3; ++axis) {
        if (metric.is_sheared() && sides[axis] > 1) sides[axis] = 4 * frameworks::Window::max_radius;
    }
    const frameworks::Window window(footprint, border, sides);
    reach = window.reach;

    const StepProducts g = products_within(metric, reach);
    const std::int64_t curve = std::max<std::int64_t>(g[0][0], 1);
    for (const auto& [y, z, first, last] : window.whole_rows) {
        const std::int64_t slope = 2 * (g[0][1] * y + g[0][2] * z);
        const std::int64_t across = g[1][1] * y * y + 2 * g[1][2] * y * z + g[2][2] * z * z;
        const std::int64_t middle = std::clamp<std::int64_t>(
            std::llround(-0.5 * static_cast<double>(slope) / static_cast<double>(curve)), first, last);
        rows.push_back({across + middle * (slope + middle * curve), slope + 2 * middle * curve, curve, y, z,
                        first, static_cast<std::int32_t>(middle), last});
    }
    // Of rows that have been folded onto one another, the widest is enough.
    const auto order = [](const NearRow& row) {
        return std::tuple(row.least, row.z, row.y, row.first - row.last);
    };
    std::ranges::sort(rows, {}, order);
    const auto holds = [](const NearRow& a, const NearRow& b) {
        return a.z == b.z && a.y == b.y && a.first <= b.first && a.last >= b.last;
    };
    rows.erase(std::unique(rows.begin(), rows.end(), holds), rows.end());
}

}  // namespace volfilter
