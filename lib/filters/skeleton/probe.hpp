#pragma once

#include <Eigen/Core>
#include <algorithm>

#include "filters/skeleton/voxel_set.hpp"

namespace volfilter::skeleton {

using Point = Eigen::Vector3d;

/// Where lengths are measured: the world without its origin, in the unit of the results.
struct Space {
    /// Throws if the unit needs a spacing, and there is none.
    Space(const VolumeInfo& info, Unit unit);

    Point at(const Index& voxel) const;

    Eigen::Matrix3d from_index;
    Eigen::Matrix3d to_index;
    /// Of the steps along the axes that are longer than a voxel.
    double finest = HUGE_VAL;
    double coarsest = 0;
    /// At right angles to an image. Empty for a volume.
    std::optional<Point> normal;
};

/// Measures one object of a mask by rays. Voxels are boxes to it, which hold the true volume on average. The
/// distances between their centres would be biased.
class Probe {
public:
    struct Section {
        Point centroid;
        /// Of the circle with the same area. In an image it is half of the width.
        double radius;
        /// False if it runs on into another branch, or along a plate.
        bool is_bounded = true;
    };
    /// The radius of a tube near a point of its axis.
    struct Taper {
        double radius;
        double slope;

        /// It is not trusted far.
        double at(double along) const { return std::clamp(radius + slope * along, radius / 2, 1.5 * radius); }
    };

    /// The object is the one that has that voxel. `mask` may be null.
    Probe(const Space& space, VoxelSet* mask, const Index& voxel)
        : space_(space), mask_(mask), label_(mask != nullptr ? mask->label_at(voxel) : 0) {}

    const Space& space() const { return space_; }
    bool sees_object() const { return label_ != 0; }
    bool holds(const Point& point) const;
    /// The way to the wall in a direction of length 1, or `most` if that is less. It is 0 outside.
    double reach(const Point& from, const Point& direction, double most) const;
    /// Of the largest ball around a point, nearly.
    double clearance(const Point& centre) const;
    /// Across a tangent. Each `turn` has other rays, so the errors of a tube's sections cancel.
    Section section(const Point& centre, const Point& tangent, std::size_t turn) const;
    /// How far a tube goes on from a point of its axis: to a flat end, or to the centre of a round one. Its
    /// skeleton goes on for `last_inside`.
    double way_to_end(const Point& from, const Point& direction, const Taper& taper,
                      double last_inside) const;

private:
    /// A voxel's place along an axis, and its distance from that.
    struct Sample {
        double along;
        double aside;
        bool is_inside;
    };

    /// Voxels of a cylinder, within the volume.
    std::vector<Sample> samples_along(const Point& from, const Point& direction, double radius, double begin,
                                      double end) const;
    /// Two directions at right angles to a tangent. In an image, the second is the normal.
    std::pair<Point, Point> across(const Point& tangent) const;

    const Space& space_;
    VoxelSet* mask_;
    std::uint32_t label_;
};

}  // namespace volfilter::skeleton
