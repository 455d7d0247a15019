#include "core/metric.hpp"

#include <fmt/core.h>

#include <cmath>

#include "volfilter/error.hpp"

namespace volfilter {

Metric::Metric(const Geometry& geometry, const Extent& extent) : spacing(geometry.spacing()) {
    if (!geometry.spacing_known) return;
    auto found = cosines;
    // The sum of a row's cosines bounds the change of any squared length, and is that change where only two
    // axes lean.
    double worst = 0;
    for (int a = 0; a < 3; ++a) {
        double sum = 0;
        for (int b = 0; b < 3; ++b) {
            if (a == b || extent[a] == 1 || extent[b] == 1 || spacing[a] * spacing[b] == 0) continue;
            double dot = 0;
            for (const auto& row : geometry.affine) dot += row[a] * row[b];
            const double cosine = dot / (spacing[a] * spacing[b]);
            // Headers hold floats, whose rounding is no shear.
            found[a][b] = std::abs(cosine) < 1e-5 ? 0 : cosine;
            sum += std::abs(found[a][b]);
        }
        worst = std::max(worst, sum);
    }
    if (worst / 2 >= 0.005) cosines = found;
}

void require_right_angles(const Metric& metric, std::string_view what) {
    if (!metric.is_sheared()) return;
    throw ArgumentError(
        fmt::format("the grid is sheared, as by a tilted gantry, and {} needs right angles; put 'resample "
                    "--orthogonal' first",
                    what));
}

}  // namespace volfilter
