#include "volfilter/geometry.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "volfilter/error.hpp"
#include "volfilter/length.hpp"

namespace volfilter {

Vec3<double> Geometry::spacing() const {
    Vec3<double> lengths;
    for (int axis = 0; axis < 3; ++axis) {
        lengths[axis] = std::hypot(affine[0][axis], affine[1][axis], affine[2][axis]);
    }
    return lengths;
}

Geometry Geometry::with_spacing(const Vec3<double>& spacing) const {
    const Vec3<double> old = this->spacing();
    Geometry result = from_affine(affine);
    for (int axis = 0; axis < 3; ++axis) {
        if (!(spacing[axis] > 0) || !std::isfinite(spacing[axis])) {
            throw ArgumentError(fmt::format("a spacing must be above zero on every axis, unlike {}",
                                            to_string(Length(spacing, Unit::mm))));
        }
        for (int row = 0; row < 3; ++row) {
            const double direction = old[axis] > 0 ? affine[row][axis] / old[axis] : row == axis ? 1 : 0;
            result.affine[row][axis] = direction * spacing[axis];
        }
    }
    return result;
}

Geometry Geometry::starting_at(const Index& start) const {
    const Vec3<double> origin =
        to_world({static_cast<double>(start.x), static_cast<double>(start.y), static_cast<double>(start.z)});
    Geometry result = *this;
    for (int row = 0; row < 3; ++row) result.affine[row][3] = origin[row];
    return result;
}

Vec3<double> Geometry::to_world(const Vec3<double>& index) const {
    Vec3<double> world;
    for (int row = 0; row < 3; ++row) {
        const auto& m = affine[row];
        world[row] = m[0] * index.x + m[1] * index.y + m[2] * index.z + m[3];
    }
    return world;
}

std::string Geometry::orientation() const {
    // Each index axis gets a world axis of its own: the assignment whose directions agree best.
    const Vec3<double> lengths = spacing();
    std::array<int, 3> rows{0, 1, 2};
    std::array<int, 3> best = rows;
    double best_agreement = -1;
    do {
        double agreement = 0;
        for (int axis = 0; axis < 3; ++axis) agreement += std::abs(affine[rows[axis]][axis]) / lengths[axis];
        if (agreement > best_agreement) {
            best_agreement = agreement;
            best = rows;
        }
    } while (std::next_permutation(rows.begin(), rows.end()));

    std::string letters;
    for (int axis = 0; axis < 3; ++axis)
        letters += (affine[best[axis]][axis] < 0 ? "LPI" : "RAS")[best[axis]];
    return letters;
}

bool same_grid(const Geometry& a, const Geometry& b, const Extent& extent) {
    const Vec3<double> spacing = a.spacing();
    const double tolerance = 0.01 * std::min({spacing.x, spacing.y, spacing.z});
    // Two affine maps differ most at a corner.
    for (int corner = 0; corner < 8; ++corner) {
        Vec3<double> index;
        for (int axis = 0; axis < 3; ++axis) {
            index[axis] = (corner >> axis & 1) != 0 ? static_cast<double>(extent[axis] - 1) : 0;
        }
        const Vec3<double> apart = a.to_world(index) - b.to_world(index);
        if (!(std::hypot(apart.x, apart.y, apart.z) <= tolerance)) return false;
    }
    return true;
}

std::string to_string(const Geometry& geometry) {
    if (!geometry.spacing_known) return "no spacing";
    const Vec3<double> s = geometry.spacing();
    const Vec3<double> origin = geometry.to_world({});
    return fmt::format("spacing {:g}x{:g}x{:g}mm, {}, origin ({:g}, {:g}, {:g})", s.x, s.y, s.z,
                       geometry.orientation(), origin.x, origin.y, origin.z);
}

}  // namespace volfilter
