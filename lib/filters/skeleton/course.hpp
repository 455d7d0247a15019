#pragma once

#include <vector>

#include "filters/skeleton/probe.hpp"

namespace volfilter::skeleton {

/// The voxels of a branch in order, with those of the junctions that it ends at.
struct Path {
    std::vector<Index> voxels;
    /// A ring without a junction. Its last voxel touches the first.
    bool is_closed = false;
    /// The radii of the junctions at its ends. Empty for a tip.
    std::array<std::optional<double>, 2> junction_radii{};
};

/// The axis of a branch, to a fraction of a voxel. At a tip it goes on to the end of the tube. It stops short
/// of a junction, where the tube is not by itself.
struct Course {
    struct Axis {
        Point start;
        /// Of length 1, and outwards.
        Point direction;
    };
    struct End {
        Point point;
        Axis axis;
    };

    Course(const Path& path, const Probe& probe);

    std::array<End, 2> ends;
    double length = 0;
    /// NaN if the probe sees no object, or no section is of this branch alone.
    double radius = std::numeric_limits<double>::quiet_NaN();
    /// Whether it is long enough for its directions to be trusted.
    bool has_direction = false;
};

}  // namespace volfilter::skeleton
