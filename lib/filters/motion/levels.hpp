#pragma once

#include <array>
#include <vector>

#include "core/affine.hpp"

/// Finding the motion of a series' frames.
namespace volfilter::motion {

/// One resolution at which frames are compared. Its voxel i lies at the frame's index `factor * i`.
struct Level {
    Extent extent;
    Extent factor{1, 1, 1};
    /// The voxels that are compared, which have a neighbour on both sides of each axis that is not flat.
    Region inner{};
    Extent tile{};
    /// From an index to *space*: the world, counted from the frame's centre in its finest spacing.
    Affine to_space{};
    Affine to_index{};

    Extent tiles() const;
    /// A *pose* takes a point in the space of a fixed frame to one in that of a moving frame. This is the
    /// same from index to index.
    Affine in_voxels(const Affine& pose) const;
    /// The pose that first goes so many voxels.
    Affine shifted(const Affine& pose, const Index& voxels) const;
    /// The most voxels by which two poses part the points of a frame.
    double distance(const Affine& a, const Affine& b) const;
};

/// The levels for frames on one grid, the finest first.
struct Levels {
    Levels(const Extent& extent, const Affine& to_world);

    /// Nothing moves along an axis of one or two voxels, which has no gradient.
    bool is_flat(int axis) const { return all.front().extent[axis] < 3; }
    int coarsest() const { return static_cast<int>(all.size()) - 1; }
    /// A pose, from RAS millimetres to RAS millimetres.
    Affine in_world(const Affine& pose) const;

    std::vector<Level> all;
    /// Of the smoothing that makes the finest level: 0 to 2.
    Vec3<int> radius;
    /// The two with the most voxels.
    std::array<int, 2> long_axes{};

private:
    Affine to_world_;
};

}  // namespace volfilter::motion
