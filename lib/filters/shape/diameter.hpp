#pragma once

#include <Eigen/Geometry>
#include <functional>

#include "platform/paged_array.hpp"
#include "volfilter/extend/stage.hpp"

namespace volfilter::shape {

/// Finds the greatest distance between two vertices of a label's surface. Those lie half a step from a voxel
/// along an axis, so only the corners of the voxels' convex hull matter.
class Diameter {
public:
    /// The columns of `axes` are the steps from a voxel to its neighbours.
    Diameter(const Eigen::Matrix3d& axes, std::size_t memory, const std::string& scratch, Messages& messages);

    /// Some of the 8x8x8 voxels from `origin`, with the bit x + 8y in a word for each slice.
    struct Tile {
        Index origin;
        std::array<std::uint64_t, 8> voxels;
    };
    /// The tiles may have any of the label's voxels, as long as all corners come. It is quickest if
    /// neighbours come together.
    double of(std::uint64_t tiles, const std::function<Tile(std::uint64_t)>& tile_at);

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

    /// What a few sweeps over the voxels tell.
    struct Estimate {
        Eigen::Vector3d middle;
        double reach;            ///< of the vertex that is farthest from there
        double length;           ///< between two vertices
        Eigen::Vector3d midway;  ///< between those
    };

    Eigen::Vector3d in_world(const Index& voxel) const;
    void add(const Tile& tile, int most);
    void forget_voxels();
    /// A voxel whose square from some point is less than this has no vertex at that distance from it.
    double too_near(double distance) const;
    Eigen::Vector3d farthest_vertex(const Eigen::Vector3d& from);
    Estimate estimate();
    void keep_outer_vertices(const Estimate& known);
    Bounds enclose(const Part& part);
    double most_between(const Part& a, const Part& b);
    void search(const Part& a, const Part& b);

    Eigen::Matrix3d axes_;
    double longest_half_;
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
