#pragma once

#include <array>

#include "volfilter/length.hpp"

namespace volfilter {

/// How long a step on a grid is in the world.
struct Metric {
    /// An axis of one voxel has no neighbours, so it counts as being at right angles to the others. So do
    /// all axes if that changes no length by as much as 0.5%, or if the spacing is not known.
    Metric(const Geometry& geometry, const Extent& extent);

    bool is_sheared() const { return cosines[0][1] != 0 || cosines[0][2] != 0 || cosines[1][2] != 0; }

    Vec3<double> spacing;
    /// Of the angles between the index axes.
    std::array<std::array<double, 3>, 3> cosines{{{1, 0, 0}, {0, 1, 0}, {0, 0, 1}}};
};

/// Throws, and names `resample`, if the grid is sheared. `what` is the thing that needs right angles.
void require_right_angles(const Metric& metric, std::string_view what);

}  // namespace volfilter
