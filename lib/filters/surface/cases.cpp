#include "filters/surface/cases.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>

namespace volfilter::surface {
namespace {

/// An edge of a cell, from a corner that is inside to one that is not.
struct Spoke {
    int corner;
    int axis;

    /// The corner's place along an axis, counted on from the spoke's own.
    int bit(int further) const { return corner >> (axis + further) % 3 & 1; }
    int edge() const { return 4 * axis + bit(1) + 2 * bit(2); }
    /// A bit for each of the two that it lies in: -x, +x, -y and so on.
    unsigned faces() const {
        return 1U << (2 * ((axis + 1) % 3) + bit(1)) | 1U << (2 * ((axis + 2) % 3) + bit(2));
    }
    /// A point on it, in a cell from -1 to 1. It is the middle for 0, and the corner for 1.
    std::array<double, 3> point(double toward_corner) const {
        std::array<double, 3> at{};
        for (int i = 0; i < 3; ++i) at.at(i) = (2 * (corner >> i & 1) - 1) * (i == axis ? toward_corner : 1);
        return at;
    }
    /// This cell's place among the four around the spoke, anticlockwise from outside.
    int turn() const {
        const int around_axis = bit(2) == 1 ? 1 - bit(1) : 2 + bit(1);
        return bit(0) == 0 ? around_axis : 3 - around_axis;
    }
};

/// Anticlockwise from outside.
using Rim = std::vector<Spoke>;

/// With `connects`, corners that meet only across a face count as connected instead.
std::vector<Rim> rims_of(unsigned inside, bool connects) {
    const auto is_inside = [&](int corner) { return (inside >> corner & 1) != 0; };
    std::array<Spoke, 12> next{};
    std::vector<Spoke> spokes;
    for (int face = 0; face < 6; ++face) {
        const int axis = face / 2;
        const int first = 1 << (axis + 2 - face % 2) % 3;
        const int second = 1 << (axis + 1 + face % 2) % 3;
        const int base = face % 2 << axis;
        const std::array corners{base, base + first, base + first + second, base + second};
        const auto corner = [&](int i) { return corners.at(i % 4); };
        const auto spoke = [&](int in, int out) { return Spoke{in, std::countr_zero(unsigned(in ^ out))}; };
        for (int entry = 0; entry < 4; ++entry) {
            if (is_inside(corner(entry)) || !is_inside(corner(entry + 1))) continue;
            int exit = entry;
            while (!is_inside(corner(exit)) || is_inside(corner(exit + 1))) exit += connects ? 3 : 1;
            spokes.push_back(spoke(corner(entry + 1), corner(entry)));
            next.at(spokes.back().edge()) = spoke(corner(exit), corner(exit + 1));
        }
    }
    std::vector<Rim> rims;
    unsigned used = 0;
    for (Spoke spoke : spokes) {
        if ((used >> spoke.edge() & 1) == 0) rims.emplace_back();
        for (; (used >> spoke.edge() & 1) == 0; spoke = next.at(spoke.edge())) {
            used |= 1U << spoke.edge();
            rims.back().push_back(spoke);
        }
    }
    return rims;
}

struct Triangulation {
    double area = 0;
    /// Places in the rim.
    std::vector<std::array<int, 3>> triangles;
};

double area_between(const Spoke& a, const Spoke& b, const Spoke& c) {
    const auto [p, q, r] = std::array{a.point(0), b.point(0), c.point(0)};
    const auto part = [&, p = p, q = q, r = r](int i, int j) {
        return (q.at(i) - p.at(i)) * (r.at(j) - p.at(j)) - (q.at(j) - p.at(j)) * (r.at(i) - p.at(i));
    };
    return std::sqrt(part(0, 1) * part(0, 1) + part(1, 2) * part(1, 2) + part(2, 0) * part(2, 0)) / 2;
}

/// Of the part of a rim from `first` to `last`: that of the greatest area, which gives the areas and volumes
/// of the usual marching cubes. No new side lies in a face, where the next cell might have it too.
Triangulation triangulated(const Rim& rim, int first, int last) {
    if (last - first == 1) return {};
    Triangulation best{-std::numeric_limits<double>::infinity(), {}};
    const bool is_side = last - first == std::ssize(rim) - 1;
    if (!is_side && (rim[first].faces() & rim[last].faces()) != 0) return best;
    for (int apex = first + 1; apex < last; ++apex) {
        Triangulation all = triangulated(rim, first, apex);
        const Triangulation rest = triangulated(rim, apex, last);
        all.area += rest.area + area_between(rim[first], rim[apex], rim[last]);
        all.triangles.push_back({first, apex, last});
        all.triangles.insert(all.triangles.end(), rest.triangles.begin(), rest.triangles.end());
        if (all.area > best.area + 1e-9) best = all;
    }
    return best;
}

CubeCase cube_case(unsigned inside) {
    constexpr int no_slot = 15;
    CubeCase cube{};
    for (const Rim& rim : rims_of(inside, false)) {
        const int count = static_cast<int>(rim.size());
        for (const std::array<int, 3>& corners : triangulated(rim, 0, count - 1).triangles) {
            for (int i = 0; i < 3; ++i) {
                const Spoke& spoke = rim[corners.at(i)];
                const bool is_on_rim = corners.at((i + 1) % 3) == (corners.at(i) + 1) % count;
                cube.cut |= 1 << spoke.edge();
                cube.edges.at(3 * cube.triangles + i) = spoke.edge();
                cube.slots.at(cube.triangles) |= (is_on_rim ? spoke.turn() : no_slot) << 4 * i;
            }
            ++cube.triangles;
        }
    }
    return cube;
}

/// It leads to the middle of a sheet that is drawn close to its own corners, so no two are alike.
std::uint32_t nudge_of(const Rim& rim) {
    std::uint32_t nudge = 0;
    for (int axis = 0; axis < 3; ++axis) {
        double sum = 0;
        for (const Spoke& spoke : rim) sum += spoke.point(0.5).at(axis);
        nudge |= (std::lround(7 * sum / static_cast<double>(rim.size())) & 15) << 4 * axis;
    }
    return nudge;
}

NetCase net_case(unsigned inside, bool connects) {
    NetCase net{};
    for (int corner = 0; corner < 8; ++corner) net.sheets[3] |= (inside >> corner & 1) << 4 * corner;
    for (const Rim& rim : rims_of(inside, connects)) {
        net.nudges.at(net.count) = nudge_of(rim);
        for (const Spoke& spoke : rim) {
            net.sheets.at(spoke.axis) |= std::uint32_t{net.count} << 4 * spoke.corner;
            net.links |= spoke.faces();
        }
        ++net.count;
    }
    return net;
}

/// The face that one sheet passes twice, from 1; or 0.
unsigned pinched_face(unsigned inside) {
    for (const Rim& rim : rims_of(inside, false)) {
        for (unsigned face = 0; face < 6; ++face) {
            const auto lies_in_it = [&](const Spoke& spoke) { return (spoke.faces() >> face & 1) != 0; };
            if (std::ranges::count_if(rim, lies_in_it) == 4) return face + 1;
        }
    }
    return 0;
}

}  // namespace

const std::vector<CubeCase>& cube_cases() {
    static const auto& cases = *[] {
        auto* all = new std::vector<CubeCase>;  // never destroyed: a run may outlast main()
        for (unsigned inside = 0; inside < 256; ++inside) all->push_back(cube_case(inside));
        return all;
    }();
    return cases;
}

const std::vector<NetCase>& net_cases() {
    static const auto& cases = *[] {
        auto* all = new std::vector<NetCase>(256);
        for (unsigned inside = 0; inside < 256; ++inside) {
            (*all)[inside] = net_case(inside, false);
            const unsigned face = pinched_face(inside);
            if (face == 0) continue;
            (*all)[inside].pinched_face = face;
            (*all)[inside].if_pinched = all->size();
            all->push_back(net_case(inside, true));
        }
        return all;
    }();
    return cases;
}

}  // namespace volfilter::surface
