#pragma once

#include <Eigen/Geometry>

#include "platform/paged_array.hpp"
#include "volfilter/extend/stage.hpp"

namespace volfilter::shape {

/// Finds the greatest distance between two vertices of a label's surface. Those lie half a step from a voxel
/// along an axis, so only the corners of the voxels' convex hull matter.
class Diameter {
public:
    /// The columns of `axes` are the steps from a voxel to its neighbours.
    Diameter(const Eigen::Matrix3d& axes, std::size_t memory, const std::string& scratch, Messages& messages);

    /// Any voxel of the label, as long as all corners come. It is quickest if neighbours come together.
    void add(const Index& voxel);
    /// Also begins anew, for the next label.
    double take();

private:
    using Point = std::array<double, 3>;
    /// Around some vertices.
    struct Bounds {
        Point least;
        Point most;
        double reach;  ///< the greatest square of a distance from the middle of the label
    };
    /// The vertices from `begin` up to `end`.
    struct Part {
        std::uint64_t number, begin, end;

        std::array<Part, 2> halves() const {
            return {{{2 * number, begin, (begin + end) / 2}, {2 * number + 1, (begin + end) / 2, end}}};
        }
    };

    void keep_outer_vertices();
    Bounds enclose(const Part& part);
    double most_between(const Part& a, const Part& b);
    void search(const Part& a, const Part& b);

    Eigen::Matrix3d axes_;
    Messages& messages_;
    PagedArray<Point> voxels_;
    PagedArray<Point> vertices_;
    PagedArray<Bounds> bounds_;
    std::uint64_t voxel_count_ = 0;
    std::uint64_t vertex_count_ = 0;
    Eigen::AlignedBox3d box_;
    /// The square of the greatest distance so far.
    double best_ = 0;
    std::uint64_t searches_ = 0;
};

}  // namespace volfilter::shape
