// A few sweeps give a long pair, which rules out all vertices that lie too near the middle. The rest are
// halved again and again, and two parts are compared only while they might hold a longer pair.
#include "filters/shape/diameter.hpp"

#include <algorithm>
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
      messages_(messages),
      voxels_(memory / 4, scratch),
      vertices_(memory / 2, scratch),
      bounds_(memory / 4, scratch) {}

void Diameter::add(const Index& voxel) {
    const Eigen::Vector3d at =
        axes_ * Eigen::Vector3d(static_cast<double>(voxel.x), static_cast<double>(voxel.y),
                                static_cast<double>(voxel.z));
    box_.extend(at);
    voxels_.set(voxel_count_++, {at.x(), at.y(), at.z()});
}

double Diameter::take() {
    keep_outer_vertices();
    const Part all{1, 0, vertex_count_};
    if (vertex_count_ > vertices_in_a_leaf) enclose(all);
    search(all, all);
    voxel_count_ = 0;
    box_.setEmpty();
    return std::sqrt(best_);
}

void Diameter::keep_outer_vertices() {
    const Eigen::Vector3d middle = box_.center();
    const auto voxel = [&](std::uint64_t i) -> Eigen::Vector3d { return as_vector(voxels_.get(i)) - middle; };
    const Eigen::Matrix3d halves = axes_ / 2;
    const Eigen::Array3d half_squares = halves.colwise().squaredNorm().transpose();
    const double longest_half = std::sqrt(half_squares.maxCoeff());
    // A voxel whose square from some point is less than this has no vertex at that distance from it.
    const auto too_near = [&](double distance) {
        return std::pow(std::max(distance - longest_half, 0.0), 2);
    };
    // The vertex that is farthest from a point.
    const auto farthest = [&](const Eigen::Vector3d& from) -> Eigen::Vector3d {
        double most = -1;
        double skipped = 0;
        Eigen::Vector3d found = from;
        for (std::uint64_t i = 0; i < voxel_count_; ++i) {
            const Eigen::Vector3d step = voxel(i) - from;
            if (step.squaredNorm() < skipped) continue;
            const Eigen::Array3d along = halves.transpose() * step;
            const Eigen::Array3d squares = step.squaredNorm() + 2 * along.abs() + half_squares;
            if (squares.maxCoeff() <= most) continue;
            int axis = 0;
            most = squares.maxCoeff(&axis);
            skipped = too_near(std::sqrt(most));
            found = from + step + std::copysign(1.0, along[axis]) * halves.col(axis);
        }
        return found;
    };
    const Eigen::Vector3d outermost = farthest(Eigen::Vector3d::Zero());
    const Eigen::Vector3d opposite = farthest(outermost);
    best_ = (farthest(opposite) - opposite).squaredNorm();

    const double least = std::max(std::sqrt(best_) - outermost.norm(), 0.0);
    const double skipped = too_near(least);
    vertex_count_ = 0;
    for (std::uint64_t i = 0; i < voxel_count_; ++i) {
        const Eigen::Vector3d at = voxel(i);
        if (at.squaredNorm() < skipped) continue;
        for (int side = 0; side < 6; ++side) {
            const Eigen::Vector3d vertex = at + (side % 2 == 0 ? 1.0 : -1.0) * halves.col(side / 2);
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
