// Marching cubes on a mask. The surface crosses each edge between an inside and an outside voxel at its
// middle. Those crossings are joined across the faces into loops, and each loop is filled with triangles.
#include "filters/shape/cell_cases.hpp"

#include <Eigen/Geometry>
#include <algorithm>
#include <bit>
#include <cmath>
#include <map>
#include <span>
#include <vector>

namespace volfilter::shape {
namespace {

/// From the cell's centre, in halves of its side.
using Crossing = std::array<int, 3>;

/// One way to fill a loop.
struct Filling {
    /// Of each triangle, as long as eight times its area.
    std::vector<Eigen::Vector3d> normals;
    /// Of the cones from the cell's centre to its triangles, in 48ths of the cell.
    double volume = 0;

    void add(const Filling& other, double share = 1) {
        for (const Eigen::Vector3d& normal : other.normals) normals.emplace_back(normal * share);
        volume += other.volume * share;
    }
    /// `to_world` turns normals.
    double area(const Eigen::Matrix3d& to_world) const {
        double sum = 0;
        for (const Eigen::Vector3d& normal : normals) sum += (to_world * normal).norm() / 8;
        return sum;
    }
};

/// The four voxels of a face, anticlockwise from outside the cell.
std::array<int, 4> voxels_of_face(int face) {
    const int axis = face / 2;
    const int u = 1 << (axis + 1) % 3;
    const int v = 1 << (axis + 2) % 3;
    const int far = 1 << axis;
    return face % 2 == 0 ? std::array{0, v, u | v, u} : std::array{far, far | u, far | u | v, far | v};
}

std::vector<std::vector<Crossing>> loops_of(int cell_case) {
    std::map<Crossing, Crossing> next;
    for (int face = 0; face < 6; ++face) {
        const std::array<int, 4> voxels = voxels_of_face(face);
        const auto is_inside = [&](int i) { return (cell_case >> voxels[i % 4] & 1) != 0; };
        const auto crossing_after = [&](int i) {
            const auto along = [&](int axis) {
                return (voxels[i % 4] >> axis & 1) + (voxels[(i + 1) % 4] >> axis & 1) - 1;
            };
            return Crossing{along(0), along(1), along(2)};
        };
        for (int before = 0; before < 4; ++before) {
            if (is_inside(before) || !is_inside(before + 1)) continue;
            int last = before + 1;
            while (is_inside(last + 1)) ++last;
            next[crossing_after(before)] = crossing_after(last);
        }
    }
    std::vector<std::vector<Crossing>> loops;
    while (!next.empty()) {
        std::vector<Crossing>& loop = loops.emplace_back();
        for (Crossing at = next.begin()->first; next.contains(at); at = next.extract(at).mapped())
            loop.push_back(at);
    }
    return loops;
}

std::vector<Filling> fillings_of(std::span<const Crossing> loop) {
    if (loop.size() < 3) return {Filling{}};
    const auto point = [&](std::size_t i) { return Eigen::Vector3d(loop[i][0], loop[i][1], loop[i][2]); };
    std::vector<Filling> all;
    for (std::size_t apex = 1; apex + 1 < loop.size(); ++apex) {
        const Eigen::Vector3d normal = (point(apex) - point(0)).cross(point(loop.size() - 1) - point(0));
        const std::vector<Filling> seconds = fillings_of(loop.subspan(apex));
        for (const Filling& first : fillings_of(loop.first(apex + 1))) {
            for (const Filling& second : seconds) {
                Filling& both = all.emplace_back(first);
                both.add(second);
                both.normals.push_back(normal);
                both.volume += normal.dot(point(0));
            }
        }
    }
    return all;
}

/// The filling of the greatest area. Where fillings of one area are mirror images that differ on a stretched
/// grid, each would favour an axis, so they are passed over. Any others of one area count in equal parts, so
/// that a shape measures the same however it is flipped.
Filling best_filling(const std::vector<Crossing>& loop) {
    const auto rounded = [](double area) { return std::llround(area * 1e6); };
    std::map<long long, std::vector<Filling>, std::greater<>> by_area;
    for (Filling& one : fillings_of(loop))
        by_area[rounded(one.area(Eigen::Matrix3d::Identity()))].push_back(std::move(one));
    const Eigen::Matrix3d stretch = Eigen::Vector3d(1, 2, 5).asDiagonal();
    const auto is_fair = [&](const auto& tie) {
        return std::ranges::all_of(tie.second, [&](const Filling& one) {
            return rounded(one.area(stretch) - tie.second.front().area(stretch)) == 0;
        });
    };
    const std::vector<Filling>& tie = std::ranges::find_if(by_area, is_fair)->second;
    Filling mean;
    for (const Filling& one : tie) mean.add(one, 1 / static_cast<double>(tie.size()));
    return mean;
}

const Filling& surface_of(int cell_case) {
    static const auto& surfaces = *[] {
        auto* all = new std::array<Filling, 256>();  // never destroyed: a run may outlast main()
        for (int own = 0; own < 256; ++own) {
            for (const std::vector<Crossing>& loop : loops_of(own)) (*all)[own].add(best_filling(loop));
        }
        return all;
    }();
    return surfaces[cell_case];
}

}  // namespace

CaseAreas case_areas(const Eigen::Matrix3d& axes, Diagonals diagonals) {
    Eigen::Matrix3d to_world;
    for (int axis = 0; axis < 3; ++axis)
        to_world.col(axis) = axes.col((axis + 1) % 3).cross(axes.col((axis + 2) % 3));
    std::array<double, 256> areas{};
    for (int own = 0; own < 256; ++own) {
        const bool is_turned = diagonals == Diagonals::fewer_parted && std::popcount(unsigned(own)) > 4;
        areas[own] = surface_of(is_turned ? 255 - own : own).area(to_world);
    }
    // A power of two keeps round areas round.
    CaseAreas result{.step = std::ldexp(1, std::ilogb(std::max(std::ranges::max(areas), 1e-290)) - 37)};
    for (int own = 0; own < 256; ++own) result.steps[own] = std::llround(areas[own] / result.step);
    return result;
}

int excess_of_case(int cell_case) {
    // The cones from the centre to what is inside of each face close the body. An eighth of a face gives a
    // 48th.
    int volume = static_cast<int>(std::lround(surface_of(cell_case).volume));
    for (int face = 0; face < 6; ++face) {
        unsigned inside = 0;
        for (const int voxel : voxels_of_face(face)) inside = inside << 1 | (cell_case >> voxel & 1);
        constexpr std::array<int, 5> eighths{0, 1, 4, 7, 8};
        volume += inside == 0b0101 || inside == 0b1010 ? 2 : eighths[std::popcount(inside)];
    }
    return volume - 6 * std::popcount(unsigned(cell_case));
}

}  // namespace volfilter::shape
