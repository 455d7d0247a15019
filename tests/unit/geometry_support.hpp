#pragma once

#include <doctest/doctest.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "support/budgets.hpp"

/// Plain double-precision resampling, and what else the tests of geometry share.
namespace geometry_support {

using Point = vf::Vec3<double>;

inline double uniform(test::Random& random, double least, double most) {
    return std::uniform_real_distribution(least, most)(random);
}

inline Point to_point(const vf::Index& at) {
    return {static_cast<double>(at.x), static_cast<double>(at.y), static_cast<double>(at.z)};
}

/// Anisotropic, sheared and of either hand, with the middle of `extent` near the world's origin.
inline vf::Geometry oblique(const vf::Extent& extent, test::Random& random) {
    vf::Affine affine{};
    for (int row = 0; row < 3; ++row) {
        affine[row][3] = uniform(random, -1, 1);
        for (int column = 0; column < 3; ++column) {
            affine[row][column] = row != column ? uniform(random, -0.3, 0.3)
                                                : uniform(random, 0.8, 1.6) * (random() % 2 == 0 ? 1 : -1);
            affine[row][3] -= affine[row][column] * static_cast<double>(extent[column] - 1) / 2;
        }
    }
    return vf::Geometry::from_affine(affine);
}

/// By Gauss and Seidel's iteration, which suits what `oblique` makes.
inline Point to_index(const vf::Geometry& geometry, const Point& world) {
    Point index;
    for (int step = 0; step < 150; ++step) {
        const int axis = step % 3;
        const double* row = geometry.affine[axis].data();
        index[axis] +=
            (world[axis] - row[0] * index.x - row[1] * index.y - row[2] * index.z - row[3]) / row[axis];
    }
    return index;
}

/// One frame, as a function of a point.
class Interpolant {
public:
    Interpolant(const vf::Volume& volume, vf::Interpolation method, std::int64_t frame = 0)
        : extent_(volume.extent()), method_(method) {
        const test::Values all = test::values_of(volume);
        values_.assign(all.begin() + frame * voxel_count(extent_),
                       all.begin() + (frame + 1) * voxel_count(extent_));
        for (int axis = 0; axis < 3 && method == vf::Interpolation::cubic; ++axis) solve_for_spline(axis);
    }

    double operator()(const Point& point, double fill) const {
        vf::Index below;
        vf::Index nearest;
        for (int axis = 0; axis < 3; ++axis) {
            below[axis] = static_cast<std::int64_t>(std::floor(point[axis]));
            nearest[axis] = static_cast<std::int64_t>(std::floor(point[axis] + 0.5));
            if (nearest[axis] < 0 || nearest[axis] >= extent_[axis]) return fill;
        }
        if (method_ == vf::Interpolation::nearest) return test::beyond(values_, extent_, nearest, {}, 0);

        const bool cubic = method_ == vf::Interpolation::cubic;
        double sum = 0;
        std::map<double, double> votes;
        test::for_each_voxel(cubic ? vf::Extent{4, 4, 4} : vf::Extent{2, 2, 2}, [&](const vf::Index& tap) {
            const vf::Index at = below + tap - (cubic ? vf::Index{1, 1, 1} : vf::Index{});
            double weight = 1;
            for (int axis = 0; axis < 3; ++axis) {
                const double d = std::abs(point[axis] - static_cast<double>(at[axis]));
                weight *= !cubic  ? 1 - d
                          : d < 1 ? (4 - 6 * d * d + 3 * d * d * d) / 6
                                  : std::pow(2 - d, 3) / 6;
            }
            const double value =
                test::beyond(values_, extent_, at, cubic ? vf::Border::mirror : vf::Border::nearest, 0);
            sum += weight * value;
            if (method_ == vf::Interpolation::label) votes[value] += weight;
        });
        if (votes.empty()) return sum;
        double most = 0;
        for (const auto& vote : votes) most = std::max(most, vote.second);
        return std::ranges::find_if(votes, [&](const auto& vote) { return vote.second >= most - 1e-5; })
            ->first;
    }

private:
    /// Sweeps until (c[i - 1] + 4 c[i] + c[i + 1]) / 6 is the value at i.
    void solve_for_spline(int axis) {
        const test::Values wanted = values_;
        vf::Index step;
        step[axis] = 1;
        for (int sweep = 0; sweep < 30; ++sweep) {
            std::size_t i = 0;
            test::for_each_voxel(extent_, [&](const vf::Index& at) {
                values_[i] =
                    (6 * wanted[i] - test::beyond(values_, extent_, at - step, vf::Border::mirror, 0) -
                     test::beyond(values_, extent_, at + step, vf::Border::mirror, 0)) /
                    4;
                ++i;
            });
        }
    }

    vf::Extent extent_;
    vf::Interpolation method_;
    test::Values values_;
};

/// The run fits the least budget that a refusal names, and gives the same bytes there.
inline void check_in_bricks(const vf::Pipeline& steps, const vf::Volume& input,
                            const vf::RunOptions& options) {
    const vf::Volume whole = steps(input, options);
    const test::Streamed run =
        test::run_within(test::least_budget(steps, input, options), steps, input, options);
    CHECK(test::same_bytes(run.output, whole));
    CHECK(run.most_bricks > whole.info().frames());
}

}  // namespace geometry_support
