#include <doctest/doctest.h>

#include <algorithm>
#include <cmath>

#include "support/budgets.hpp"

namespace distances {

using enum vf::PixelType;

/// By trying every voxel of the other kind in each line, axis after axis.
test::Values to_nearest(const vf::Volume& volume, bool zero) {
    test::Values squares = test::values_of(volume);
    for (double& value : squares) value = (value == 0) == zero ? 0 : HUGE_VAL;
    const vf::Extent n = volume.extent();
    const vf::Extent steps{1, n.x, n.x * n.y};
    for (int axis = 0; axis < 3; ++axis) {
        const double spacing = volume.info().geometry.spacing()[axis];
        const std::int64_t length = n[axis];
        const std::int64_t step = steps[axis];
        test::Values next;
        test::for_each_voxel(n, [&](const vf::Index& at) {
            const std::int64_t own = at[axis];
            const double* line = squares.data() + next.size() - own * step;
            double least = HUGE_VAL;
            for (std::int64_t i = 0; i < length; ++i) {
                const double way = static_cast<double>(i - own) * spacing;
                if (line[i * step] + way * way < least) least = line[i * step] + way * way;
            }
            next.push_back(least);
        });
        squares = next;
    }
    for (double& value : squares) value = std::sqrt(value);
    return squares;
}

void check_distances(const vf::Volume& input, bool is_signed, const vf::RunOptions& options) {
    const vf::Pipeline distance = vf::Distance{is_signed};
    const test::Values found = test::values_of(distance(input, options));
    const test::Values inside = to_nearest(input, true);
    const test::Values outside = is_signed ? to_nearest(input, false) : test::Values(inside.size());
    // Whole squares have one correctly rounded root.
    const bool is_exact = input.info().geometry.spacing() == vf::Vec3<double>{1, 1, 1} &&
                          vf::Device::get_default().info().rounds_division;
    int wrong = 0;
    for (std::size_t i = 0; i < found.size(); ++i) {
        const double expected = inside[i] - outside[i];
        const bool is_close = std::abs(found[i] / expected - 1) <= 1e-6;
        wrong += found[i] == static_cast<float>(expected) || (is_close && !is_exact) ? 0 : 1;
    }
    CHECK(wrong == 0);
    CHECK(test::is_same_in_bricks(distance, input, options));
}

TEST_CASE("distances near and far, along each axis and at any spacing") {
    test::Random random(1);
    for (const auto& pair : test::sample_of({uint8, float32}, uint8, uint8)) {
        for (int round = 0; round < 12; ++round) {
            vf::Extent extent = test::random_extent(random, {40, 8, 8});
            extent[round % 3] = test::between(random, 130, 200);
            if (round >= 9) extent = {round == 9 ? 70 : 2, 100, round == 9 ? 1 : 90};
            vf::VolumeInfo info{extent, pair.second};
            if (round % 2 == 1)
                info.geometry = vf::Geometry::from_spacing({0.7, round % 4 == 1 ? 0.3 : 3.1, 1.9});
            const double rare = round % 4 == 0 ? 0.3 : 5.0 / static_cast<double>(voxel_count(extent));
            const bool is_signed = round % 5 < 2;
            const vf::Volume input = test::filled(info, [&](const vf::Index& /*at*/) {
                return std::bernoulli_distribution(rare)(random) == (round % 5 == 0) ? 9 : 0;
            });
            INFO(pair.first.name, " ", to_string(extent), " ", to_string(pair.second), " round ", round);
            check_distances(input, is_signed, pair.first.options);
        }
    }
}

TEST_CASE("a ball, whose centre has every voxel of the surface for its nearest") {
    const vf::Volume ball = test::filled({{2, 101, 101}, uint8}, [](const vf::Index& at) {
        return std::hypot(at.y - 50, at.z - 50) < 48 ? 1 : 0;
    });
    for (const test::Schedule& schedule : test::schedules()) check_distances(ball, true, schedule.options);
}

TEST_CASE("an axis longer than 1024 is exact") {
    for (int axis = 0; axis < 3; ++axis) {
        vf::Extent extent{2, 2, 2};
        extent[axis] = 1500;
        check_distances(
            test::filled({extent, uint8}, [](const vf::Index& at) { return at == vf::Index{} ? 0 : 1; }),
            false, {});
    }
}

TEST_CASE("with no voxel of the other kind, the distance is infinite") {
    for (const double value : {0, 1}) {
        for (const vf::Extent extent : {vf::Extent{1, 1, 1}, vf::Extent{35, 3, 2}}) {
            const vf::Volume even =
                test::filled({extent, uint8}, [&](const vf::Index& /*at*/) { return value; });
            check_distances(even, false, {});
            check_distances(even, true, {});
        }
    }
}

TEST_CASE("distances in each unit, and on sheared axes only in voxels") {
    vf::VolumeInfo info{{2, 2, 1}, uint8, vf::Geometry::from_spacing({3, 4, 0.1})};
    std::vector<std::string> warnings;
    vf::RunOptions options;
    options.on_warning = [&](const std::string& warning) { warnings.push_back(warning); };
    const auto furthest = [&](std::optional<vf::Unit> unit) {
        return test::values_of(
            vf::Pipeline(vf::Distance{false, unit})(test::volume_of(info, {0, 1, 1, 1}), options))[3];
    };
    CHECK(furthest({}) == doctest::Approx(5).epsilon(1e-6));
    CHECK(furthest(vf::Unit::um) == doctest::Approx(5000).epsilon(1e-6));
    CHECK(furthest(vf::Unit::vox) == doctest::Approx(std::sqrt(2)).epsilon(1e-6));
    CHECK(warnings.empty());
    info.geometry.affine[0][1] = 1;
    CHECK_REFUSED(vf::ArgumentError, "resample", furthest({}));
    CHECK(furthest(vf::Unit::vox) == doctest::Approx(std::sqrt(2)).epsilon(1e-6));
    info.geometry = {};
    CHECK_REFUSED(vf::ArgumentError, "--spacing", furthest(vf::Unit::mm));
}

}  // namespace distances
