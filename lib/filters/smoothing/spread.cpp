#include "filters/smoothing/spread.hpp"

#include <fmt/core.h>

#include <cmath>

#include "volfilter/error.hpp"

namespace volfilter {

Spread::Spread(const Length& length, const VolumeInfo& info, Border border)
    : sigma(length.in_voxels(info.geometry)),
      metric(metric_along(length.unit() == Unit::vox ? Vec3<double>{} : sigma, info)) {
    for (int a = 0; a < 3; ++a) {
        if (info.extent[a] == 1 && (border != Border::constant || leans())) sigma[a] = 0;
        const int b = (a + 1) % 3;
        if (metric.cosines[a][b] != 0 && length.values()[a] != length.values()[b])
            require_right_angles(metric, fmt::format("a sigma of {}, unlike one length,", to_string(length)));
    }
}

bool Spread::leans(int axis) const {
    return metric.cosines[axis][(axis + 1) % 3] != 0 || metric.cosines[axis][(axis + 2) % 3] != 0;
}

Matrix3 Spread::covariance() const {
    Matrix3 sum{};
    for (const Vec3<double>& direction : upright_directions(metric)) {
        for (int a = 0; a < 3; ++a) {
            for (int b = 0; b < 3; ++b) sum[a][b] += direction[a] * sigma[a] * direction[b] * sigma[b];
        }
    }
    return sum;
}

Metric metric_along(const Vec3<double>& lengths, const VolumeInfo& info) {
    Extent extent = info.extent;
    for (int axis = 0; axis < 3; ++axis) {
        if (lengths[axis] == 0) extent[axis] = 1;
    }
    return {info.geometry, extent};
}

Matrix3 upright_directions(const Metric& metric) {
    // Gram and Schmidt's process, on the axes in turn.
    Matrix3 directions{};
    for (int i = 0; i < 3; ++i) {
        directions[i][i] = 1;
        double squared_length = 1;
        for (int earlier = 0; earlier < i; ++earlier) {
            double along = 0;
            for (int a = 0; a < 3; ++a) along += metric.cosines[i][a] * directions[earlier][a];
            for (int a = 0; a < 3; ++a) directions[i][a] -= along * directions[earlier][a];
            squared_length -= along * along;
        }
        if (!(squared_length > 1e-4)) require_right_angles(metric, "so flat a voxel");
        for (int a = 0; a < 3; ++a) directions[i][a] /= std::sqrt(squared_length);
    }
    return directions;
}

}  // namespace volfilter
