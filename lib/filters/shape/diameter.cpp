// A few sweeps give a long pair, which rules out all vertices that lie too near the middle. The rest are
// halved again and again, and two parts are compared only while they might hold a longer pair.
#include "filters/shape/diameter.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

namespace volfilter::shape {
namespace {

constexpr std::uint64_t vertices_in_a_leaf = 16;

Eigen::Vector3d as_vector(const std::array<double, 3>& point) {
    return {point[0], point[1], point[2]};
}

}  // namespace

Diameter::Diameter(const Eigen::Matrix3d& axes, std::size_t memory, const std::string& scratch,
                   Messages& messages)
    : axes_(axes),
      longest_half_(axes.colwise().norm().maxCoeff() / 2),
      messages_(messages),
      voxels_(memory / 4, scratch),
      vertices_(memory / 2, scratch),
      bounds_(memory / 4, scratch) {}

double Diameter::of(std::uint64_t tiles, const std::function<Tile(std::uint64_t)>& tile_at) {
    // One voxel of each tile shows which tiles are worth opening.
    forget_voxels();
    for (std::uint64_t i = 0; tiles > 32 && i < tiles; ++i) add(tile_at(i), 1);
    Eigen::Vector3d middle = Eigen::Vector3d::Zero();
    const auto square_of = [&](const Tile& tile) { return (in_world(tile.origin) - middle).squaredNorm(); };
    double skipped = 0;
    if (voxel_count_ > 0) {
        const Estimate rough = estimate();
        // With that shift, the origins stand for the tiles' centres.
        middle = rough.middle - in_world({7, 7, 7}) / 2;
        double radius = 0;
        for (const Index& corner : {Index{4, 4, 4}, Index{-4, 4, 4}, Index{4, -4, 4}, Index{4, 4, -4}})
            radius = std::max(radius, in_world(corner).norm());
        double most = 0;
        for (std::uint64_t i = 0; i < tiles; ++i) most = std::max(most, square_of(tile_at(i)));
        skipped = std::pow(std::max(rough.length - std::sqrt(most) - 2 * radius, 0.0), 2);
        forget_voxels();
    }
    for (std::uint64_t i = 0; i < tiles; ++i) {
        if (const Tile tile = tile_at(i); square_of(tile) >= skipped) add(tile, 512);
    }

    const Estimate known = estimate();
    best_ = known.length * known.length;
    keep_outer_vertices(known);
    const Part all{1, 0, vertex_count_};
    if (vertex_count_ > vertices_in_a_leaf) enclose(all);
    search(all, all);
    return std::sqrt(best_);
}

Eigen::Vector3d Diameter::in_world(const Index& voxel) const {
    return axes_ * Eigen::Vector3d(static_cast<double>(voxel.x), static_cast<double>(voxel.y),
                                   static_cast<double>(voxel.z));
}

void Diameter::add(const Tile& tile, int most) {
    for (int z = 0; z < 8; ++z) {
        for (std::uint64_t bits = tile.voxels[z]; bits != 0; bits &= bits - 1) {
            const int bit = std::countr_zero(bits);
            const Eigen::Vector3d at = in_world(tile.origin + Index{bit % 8, bit / 8, z});
            box_.extend(at);
            voxels_.set(voxel_count_++, {at.x(), at.y(), at.z()});
            if (--most == 0) return;
        }
    }
}

void Diameter::forget_voxels() {
    voxel_count_ = 0;
    box_.setEmpty();
}

double Diameter::too_near(double distance) const {
    return std::pow(std::max(distance - longest_half_, 0.0), 2);
}

Eigen::Vector3d Diameter::farthest_vertex(const Eigen::Vector3d& from) {
    const Eigen::Array3d half_squares = axes_.colwise().squaredNorm().transpose() / 4;
    double most = -1;
    double skipped = 0;
    Eigen::Vector3d found = from;
    for (std::uint64_t i = 0; i < voxel_count_; ++i) {
        const Eigen::Vector3d step = as_vector(voxels_.get(i)) - from;
        if (step.squaredNorm() < skipped) continue;
        const Eigen::Array3d along = axes_.transpose() * step;
        const Eigen::Array3d squares = step.squaredNorm() + along.abs() + half_squares;
        if (squares.maxCoeff() <= most) continue;
        int axis = 0;
        most = squares.maxCoeff(&axis);
        skipped = too_near(std::sqrt(most));
        found = from + step + std::copysign(0.5, along[axis]) * axes_.col(axis);
    }
    return found;
}

Diameter::Estimate Diameter::estimate() {
    const Eigen::Vector3d middle = box_.center();
    const Eigen::Vector3d outermost = farthest_vertex(middle);
    const Eigen::Vector3d opposite = farthest_vertex(outermost);
    const Eigen::Vector3d back = farthest_vertex(opposite);
    return {middle, (outermost - middle).norm(), (back - opposite).norm(), (back + opposite) / 2};
}

void Diameter::keep_outer_vertices(const Estimate& known) {
    const double least = std::max(known.length - known.reach, 0.0);
    const double skipped = too_near(least);
    // The same holds around any point. For a lopsided label, the middle of the long pair rules out far more.
    const double other_reach = (farthest_vertex(known.midway) - known.midway).norm();
    const double other_skipped = too_near(known.length * (1 - 1e-9) - other_reach);
    vertex_count_ = 0;
    for (std::uint64_t i = 0; i < voxel_count_; ++i) {
        const Eigen::Vector3d voxel = as_vector(voxels_.get(i));
        const Eigen::Vector3d at = voxel - known.middle;
        if (at.squaredNorm() < skipped || (voxel - known.midway).squaredNorm() < other_skipped) continue;
        for (int side = 0; side < 6; ++side) {
            const Eigen::Vector3d vertex = at + (side % 2 == 0 ? 0.5 : -0.5) * axes_.col(side / 2);
            if (vertex.squaredNorm() > least * least)
                vertices_.set(vertex_count_++, {vertex.x(), vertex.y(), vertex.z()});
        }
    }
}

Diameter::Bounds Diameter::enclose(const Part& part) {
    Bounds all{{HUGE_VAL, HUGE_VAL, HUGE_VAL}, {-HUGE_VAL, -HUGE_VAL, -HUGE_VAL}, 0};
    const auto widen = [&](const Bounds& more) {
        for (int axis = 0; axis < 3; ++axis) {
            all.least[axis] = std::min(all.least[axis], more.least[axis]);
            all.most[axis] = std::max(all.most[axis], more.most[axis]);
        }
        all.reach = std::max(all.reach, more.reach);
    };
    if (part.end - part.begin > vertices_in_a_leaf) {
        for (const Part& half : part.halves()) widen(enclose(half));
    } else {
        for (std::uint64_t i = part.begin; i < part.end; ++i) {
            const Point vertex = vertices_.get(i);
            widen({vertex, vertex, as_vector(vertex).squaredNorm()});
        }
    }
    bounds_.set(part.number, all);
    return all;
}

// Boxes alone bound a ball's pairs badly. There |p - q|^2 = 2|p|^2 + 2|q|^2 - |p + q|^2 is tight.
double Diameter::most_between(const Part& a, const Part& b) {
    const Bounds p = bounds_.get(a.number);
    const Bounds q = bounds_.get(b.number);
    double by_boxes = 0;
    double by_reach = 2 * (p.reach + q.reach);
    for (int axis = 0; axis < 3; ++axis) {
        const double across = std::max(p.most[axis] - q.least[axis], q.most[axis] - p.least[axis]);
        const double sum = std::max({p.least[axis] + q.least[axis], -p.most[axis] - q.most[axis], 0.0});
        by_boxes += across * across;
        by_reach -= sum * sum;
    }
    return std::min(by_boxes, by_reach);
}

void Diameter::search(const Part& a, const Part& b) {
    if (++searches_ % (1 << 16) == 0) messages_.check();
    if (a.end - a.begin < b.end - b.begin) return search(b, a);
    if (a.end - a.begin <= vertices_in_a_leaf) {
        std::array<Point, vertices_in_a_leaf> others;  // NOLINT(*-member-init): filled as far as it is read
        for (std::uint64_t j = b.begin; j < b.end; ++j) others[j - b.begin] = vertices_.get(j);
        double best = best_;
        for (std::uint64_t i = a.begin; i < a.end; ++i) {
            const Eigen::Vector3d own = as_vector(vertices_.get(i));
            for (std::uint64_t j = 0; j < b.end - b.begin; ++j)
                best = std::max(best, (own - as_vector(others[j])).squaredNorm());
        }
        best_ = best;
        return;
    }
    const auto [first, second] = a.halves();
    const auto search_if_longer = [&](const Part& p, const Part& q) {
        if (most_between(p, q) > best_) search(p, q);
    };
    if (a.number == b.number) {
        search_if_longer(first, second);
        search_if_longer(first, first);
        search_if_longer(second, second);
    } else {
        search_if_longer(first, b);
        search_if_longer(second, b);
    }
}

}  // namespace volfilter::shape
