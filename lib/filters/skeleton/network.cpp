#include "filters/skeleton/network.hpp"

#include <Eigen/LU>
#include <algorithm>

#include "core/tiling.hpp"
#include "filters/skeleton/topology.hpp"

namespace volfilter::skeleton {
namespace {

/// Eigen's own types cannot be paged.
using Triple = std::array<double, 3>;

Triple stored(const Point& point) {
    return {point.x(), point.y(), point.z()};
}

/// Voxels that touch, and have three or more neighbours each.
struct Junction {
    Index first_voxel;
    Triple centroid;
    /// Of the largest ball at the centroid; and the greatest of that and its branches' radii.
    double radius;
    double size;
    /// The one that it has been merged into, or 0.
    std::uint64_t parent;
    /// In the table, or 0 until a row has named it.
    std::uint64_t number;
    /// The normal equations of the point that is nearest to the axes of its branches, from the centroid.
    std::array<double, 9> matrix;
    Triple pull;
};

struct Link {
    struct End {
        Triple point;
        Triple on_axis;
        Triple direction;
        Index voxel;
        std::uint64_t junction;
    };

    std::array<End, 2> ends;
    double length;
    double radius;
    std::uint32_t label;
    bool is_closed;
    bool has_direction;
};

class Network {
public:
    Network(VoxelSet& skeleton, VoxelSet* mask, const Space& space, std::size_t memory,
            const std::string& scratch)
        : skeleton_(skeleton),
          mask_(mask),
          space_(space),
          junction_at_(skeleton.extent(), 1, memory / 8 * 3, scratch),
          traced_({ceil_div(skeleton.extent().x, 32), skeleton.extent().y, skeleton.extent().z}, 1,
                  memory / 8, scratch),
          due_(memory / 8, scratch),
          junctions_(memory / 8, scratch),
          links_(memory / 8, scratch) {}

    void measure(Messages& messages) {
        skeleton_.for_each(messages, [&](const Index& at) {
            if (is_traced(at)) return;
            if (is_junction(at)) {
                junction_of(at);
            } else {
                add_link(trace(at));
            }
        });
        for (std::uint64_t i = 0; i < link_count_; ++i) add_sizes(links_.get(i));
        for (std::uint64_t i = 0; i < link_count_; ++i) add_axes(links_.get(i));
    }

    /// A spur may measure less than its voxels span. Returns whether one has gone, which outdates the rest.
    bool prune(std::span<const Pruning> prunings, std::size_t memory, const std::string& scratch,
               Messages& messages) {
        bool has_any = false;
        for (std::uint64_t i = 0; i < link_count_ && !prunings.empty(); ++i) {
            const Link link = links_.get(i);
            if ((link.ends[0].junction == 0) == (link.ends[1].junction == 0)) continue;
            const Branch branch = branch_of(link);
            const Point way =
                space_.to_index * (branch.ends[1].point - branch.ends[0].point).normalized() * branch.length;
            const auto is_short = [&](const Pruning& one) {
                return one.is_short({way.x(), way.y(), way.z()});
            };
            if (std::ranges::none_of(prunings, is_short)) continue;
            // The tip gets its junction's number. Once that is no junction any more, the spur leads to
            // another.
            const int tip = link.ends[0].junction == 0 ? 0 : 1;
            junction_at_.set(0, link.ends.at(tip).voxel,
                             static_cast<std::uint32_t>(link.ends.at(1 - tip).junction));
            has_any = true;
        }
        if (!has_any) return false;
        bool has_pruned = false;
        const auto is_marked = [&](const Index& tip, const Index& junction) {
            const std::uint32_t number = junction_at_.get(0, tip);
            const bool goes = number != 0 && number == junction_at_.get(0, junction);
            has_pruned = has_pruned || goes;
            return goes;
        };
        Pruning(is_marked, skeleton_.extent()).apply(skeleton_, memory, scratch, messages);
        return has_pruned;
    }

    Doubts list(const std::function<void(const Branch&)>& take) {
        for (std::uint64_t i = 0; i < link_count_; ++i) {
            Branch branch = branch_of(links_.get(i));
            for (Branch::End& end : branch.ends) end.junction = number_of(end.junction);
            take(branch);
        }
        return doubts_;
    }

private:
    bool is_traced(const Index& at) {
        return (traced_.get(0, {at.x >> 5, at.y, at.z}) >> (at.x & 31) & 1) != 0;
    }
    void set_traced(const Index& at) {
        const Index word{at.x >> 5, at.y, at.z};
        traced_.set(0, word, traced_.get(0, word) | 1U << (at.x & 31));
    }

    bool is_junction(const Index& at) { return std::popcount(skeleton_.around(at)) > 2; }

    /// For one of its voxels.
    std::uint64_t junction_of(const Index& first) {
        if (const std::uint32_t known = junction_at_.get(0, first); known != 0) return known;
        if (junction_count_ == UINT32_MAX) throw VolumeError("branches: there are over 2^32 junctions");
        const std::uint32_t number = ++junction_count_;
        std::uint64_t count = 0;
        const auto join = [&](const Index& at) {
            junction_at_.set(0, at, number);
            set_traced(at);
            due_.set(count++, at);
        };
        join(first);
        Point sum = Point::Zero();
        std::uint64_t in_walls = 0;
        for (std::uint64_t next = 0; next < count; ++next) {
            const Index at = due_.get(next);
            sum += space_.at(at);
            const std::uint32_t around = skeleton_.around(at);
            in_walls += BareSurface(around).is_parted() ? 1 : 0;
            for (std::uint32_t left = around; left != 0; left &= left - 1) {
                const Index other = at + first_step(left);
                if (!is_traced(other) && is_junction(other)) join(other);
            }
        }
        // The smallest cavity has six voxels around it. Fewer may lie between two tunnels.
        doubts_.has_walls = doubts_.has_walls || in_walls >= 6;
        const Point centroid = sum / static_cast<double>(count);
        const Probe probe(space_, mask_, first);
        const double radius = probe.clearance(probe.holds(centroid) ? centroid : space_.at(first));
        junctions_.set(number, {first, stored(centroid), radius, radius, 0, 0, {}, {}});
        return number;
    }

    /// Adds the voxels from the last on, up to a tip, a junction or `start`. Returns whether it was that.
    bool follow(std::vector<Index>& voxels, const Index& start, std::uint32_t ahead) {
        for (Index at = start; std::popcount(ahead) == 1;) {
            const Index step = first_step(ahead);
            at = at + step;
            if (at == start) return true;
            voxels.push_back(at);
            ahead = skeleton_.around(at) & ~neighbour_at(Index{} - step);
            if (std::popcount(ahead) < 2) set_traced(at);
        }
        return false;
    }

    Path trace(const Index& start) {
        const std::uint32_t around = skeleton_.around(start);
        set_traced(start);
        Path path{{start}};
        path.is_closed = follow(path.voxels, start, around & (around - 1));
        if (path.is_closed) return path;
        std::ranges::reverse(path.voxels);
        follow(path.voxels, start, around & -around);
        return path;
    }

    std::uint64_t root_of(std::uint64_t junction) {
        while (junctions_.get(junction).parent != 0) junction = junctions_.get(junction).parent;
        return junction;
    }

    /// Where four tubes meet, thinning leaves two junctions with a short way between them.
    bool merge(const Link& link, const Path& path) {
        if (link.ends[0].junction == 0 || link.ends[1].junction == 0) return false;
        const std::array roots{root_of(link.ends[0].junction), root_of(link.ends[1].junction)};
        std::array pair{junctions_.get(roots[0]), junctions_.get(roots[1])};
        const int lesser = pair[0].radius < pair[1].radius ? 0 : 1;
        const double radius = pair.at(1 - lesser).radius;
        const auto is_outside = [&, centre = Point(pair.at(1 - lesser).centroid.data())](const Point& point) {
            return (point - centre).norm() >= radius;
        };
        if (roots[0] == roots[1] || is_outside(Point(pair.at(lesser).centroid.data())) ||
            std::ranges::any_of(path.voxels, [&](const Index& at) { return is_outside(space_.at(at)); })) {
            return false;
        }
        pair.at(lesser).parent = roots.at(1 - lesser);
        junctions_.set(roots.at(lesser), pair.at(lesser));
        return true;
    }

    void add_link(Path path) {
        Link link{};
        for (const int side : {0, 1}) {
            Link::End& end = link.ends.at(side);
            end.voxel = side == 0 ? path.voxels.front() : path.voxels.back();
            if (!is_junction(end.voxel)) continue;
            end.junction = junction_of(end.voxel);
            path.junction_radii.at(side) = junctions_.get(end.junction).radius;
        }
        if (merge(link, path)) return;
        const Index& middle = path.voxels[path.voxels.size() / 2];
        const bool leaves_mask = mask_ != nullptr && std::ranges::any_of(path.voxels, [&](const Index& at) {
                                     return mask_->label_at(at) == 0;
                                 });
        doubts_.leaves_mask = doubts_.leaves_mask || leaves_mask;
        const Course course(path, Probe(space_, leaves_mask ? nullptr : mask_, middle));
        for (const int side : {0, 1}) {
            link.ends.at(side).point = stored(course.ends.at(side).point);
            link.ends.at(side).on_axis = stored(course.ends.at(side).axis.start);
            link.ends.at(side).direction = stored(course.ends.at(side).axis.direction);
        }
        link.length = course.length;
        link.radius = course.radius;
        link.label = skeleton_.label_at(middle);
        link.is_closed = path.is_closed;
        link.has_direction = course.has_direction;
        links_.set(link_count_++, link);
    }

    /// A wall is one junction too, but its branches end far apart. Tubes that part at a narrow angle do so
    /// some radii from where they meet.
    bool is_near(const Junction& junction, const Point& point) const {
        return (point - Point(junction.centroid.data())).norm() <= 3 * (junction.size + space_.coarsest);
    }

    void add_sizes(const Link& link) {
        for (const Link::End& end : link.ends) {
            if (end.junction == 0) continue;
            const std::uint64_t root = root_of(end.junction);
            Junction junction = junctions_.get(root);
            junction.size = std::fmax(junction.size, link.radius);
            junctions_.set(root, junction);
        }
    }

    void add_axes(const Link& link) {
        for (const Link::End& end : link.ends) {
            if (end.junction == 0 || !link.has_direction) continue;
            const std::uint64_t root = root_of(end.junction);
            Junction junction = junctions_.get(root);
            if (!is_near(junction, space_.at(end.voxel))) continue;
            const Point direction(end.direction.data());
            const Eigen::Matrix3d aside = Eigen::Matrix3d::Identity() - direction * direction.transpose();
            Eigen::Map<Eigen::Matrix3d>(junction.matrix.data()) += aside;
            Eigen::Map<Point>(junction.pull.data()) +=
                aside * (Point(end.on_axis.data()) - Point(junction.centroid.data()));
            junctions_.set(root, junction);
        }
    }

    /// The skeleton forks where the tubes part, which is beyond the point where their axes meet.
    Point meeting_point(const Junction& junction) {
        constexpr double pull_of_centroid = 0.01;
        Point centroid(junction.centroid.data());
        const Eigen::Matrix3d matrix =
            Eigen::Matrix3d(junction.matrix.data()) + pull_of_centroid * Eigen::Matrix3d::Identity();
        Point point = centroid + matrix.inverse() * Point(junction.pull.data());
        const bool fits = is_near(junction, point) && Probe(space_, mask_, junction.first_voxel).holds(point);
        return fits ? point : centroid;
    }

    std::uint64_t number_of(std::uint64_t root) {
        if (root == 0) return 0;
        Junction junction = junctions_.get(root);
        if (junction.number == 0) junction.number = ++named_junctions_;
        junctions_.set(root, junction);
        return junction.number;
    }

    /// Its ends name their junctions by their roots.
    Branch branch_of(const Link& link) {
        Branch branch{link.label, link.is_closed, {}, link.length, link.radius};
        for (const int side : {0, 1}) {
            const Link::End& end = link.ends.at(side);
            Branch::End& result = branch.ends.at(side);
            result = {Point(end.point.data()), 0};
            if (end.junction == 0) continue;
            const std::uint64_t root = root_of(end.junction);
            const Junction junction = junctions_.get(root);
            const Point voxel = space_.at(end.voxel);
            result = {is_near(junction, voxel) ? meeting_point(junction) : voxel, root};
            const Point way = result.point - Point(end.point.data());
            const double ahead = way.dot(Point(end.direction.data()));
            // The body may have gone past the meeting point.
            branch.length += link.has_direction && ahead < 0 ? ahead : way.norm();
        }
        branch.length = std::max(branch.length, (branch.ends[1].point - branch.ends[0].point).norm());
        return branch;
    }

    VoxelSet& skeleton_;
    VoxelSet* mask_;
    const Space& space_;
    PagedGrid junction_at_;
    PagedGrid traced_;
    PagedArray<Index> due_;
    PagedArray<Junction> junctions_;
    PagedArray<Link> links_;
    std::uint32_t junction_count_ = 0;
    std::uint64_t named_junctions_ = 0;
    std::uint64_t link_count_ = 0;
    Doubts doubts_;
};

}  // namespace

Doubts find_branches(VoxelSet& skeleton, VoxelSet* mask, const Space& space,
                     std::span<const Pruning> prunings, std::size_t memory, const std::string& scratch,
                     Messages& messages, const std::function<void(const Branch&)>& take) {
    for (;;) {
        Network network(skeleton, mask, space, memory, scratch);
        network.measure(messages);
        if (!network.prune(prunings, memory / 8, scratch, messages)) return network.list(take);
    }
}

}  // namespace volfilter::skeleton
