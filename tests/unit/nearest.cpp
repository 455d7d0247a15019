#include <doctest/doctest.h>

#include <algorithm>
#include <cmath>

#include "support/budgets.hpp"

namespace nearest_sites {

using enum vf::PixelType;

/// The squares of a spacing of 0.6x0.3x0.9 mm are in this proportion, so distances can be compared exactly.
constexpr vf::Index uneven{4, 1, 9};

struct Site {
    vf::Index at;
    double value;
};

std::int64_t square_of(const vf::Index& way, const vf::Index& weights) {
    return weights.x * way.x * way.x + weights.y * way.y * way.y + weights.z * way.z * way.z;
}

/// In x-fastest order.
std::vector<Site> sites_of(const vf::Volume& volume, bool zeros) {
    std::vector<Site> sites;
    const test::Values values = test::values_of(volume);
    auto value = values.begin();
    test::for_each_voxel(volume.extent(), [&](const vf::Index& at) {
        if (zeros ? *value == 0 : *value < 0 || *value > 0) sites.push_back({at, *value});
        ++value;
    });
    return sites;
}

/// Runs along a random axis, so that there are both lone sites and solid ones.
vf::Volume scattered(const vf::VolumeInfo& info, test::Random& random, double background,
                     const test::Values& values) {
    test::Values voxels(voxel_count(info.extent), background);
    const std::array<std::int64_t, 3> steps{1, info.extent.x, info.extent.x * info.extent.y};
    for (std::int64_t runs = test::between(random, 1, 30); runs > 0; --runs) {
        const double value = values[test::between(random, 0, std::ssize(values) - 1)];
        const std::int64_t step = steps[test::between(random, 0, 2)];
        std::int64_t place = test::between(random, 0, std::ssize(voxels) - 1);
        for (auto left = test::between(random, 1, 5); left > 0 && place < std::ssize(voxels);
             --left, place += step)
            voxels[place] = value;
    }
    return test::volume_of(info, voxels);
}

vf::VolumeInfo grid_for(int round, vf::PixelType type, test::Random& random) {
    vf::Extent extent = test::random_extent(random, {40, 6, 6}) + vf::Extent{1, 1, 1};
    extent[round % 3] = test::between(random, 70, 300);
    return {extent, type,
            vf::Geometry::from_spacing(round % 2 == 1 ? vf::Vec3<double>{0.6F, 0.3F, 0.9F}
                                                      : vf::Vec3<double>{0.3, 0.3, 0.3})};
}

TEST_CASE("each zero takes the nearest label, and then the lowest, at any length") {
    test::Random random(1);
    for (const auto& [schedule, type] : test::sample_of({uint8, float32}, uint8, uint32)) {
        for (int round = 0; round < 12; ++round) {
            const vf::VolumeInfo info = grid_for(round, type, random);
            const test::Values names = is_integer(type)
                                           ? test::Values{1, 2, highest_value(type), lowest_value(type)}
                                           : test::Values{-7, -0.5, 0.25, 3e30, NAN};
            const vf::Volume input = scattered(info, random, 0, names);
            const std::int64_t steps = std::array{3, 9, 34, 1000}[round / 3];
            const vf::Pipeline expand = vf::ExpandLabels{vf::mm(0.3 * static_cast<double>(steps))};

            const std::vector<Site> sites = sites_of(input, false);
            test::Values expected = test::values_of(input);
            auto own = expected.begin();
            test::for_each_voxel(info.extent, [&](const vf::Index& at) {
                std::pair<std::int64_t, double> best{steps * steps + 1, 0};
                for (const Site& site : sites)
                    best = std::min(
                        best,
                        {square_of(site.at - at, round % 2 == 1 ? uneven : vf::Index{1, 1, 1}), site.value});
                if ((*own == 0 || std::isnan(*own)) && best.first <= steps * steps) *own = best.second;
                ++own;
            });
            const vf::RunOptions& options = schedule.options;
            const std::string where =
                schedule.name + " " + to_string(info.extent) + " round " + std::to_string(round);
            INFO(where);
            CHECK(test::largest_difference(test::values_of(expand(input, options)), expected) == 0);
            CHECK(test::is_same_in_bricks(expand, input, options));
        }
    }
}

TEST_CASE("the offset goes to the nearest zero, and then to the first") {
    test::Random random(2);
    for (const auto& [schedule, type] : test::sample_of({uint8}, uint8, uint8)) {
        for (int round = 0; round < 6; ++round) {
            const vf::VolumeInfo info = grid_for(round, type, random);
            const vf::Volume input = scattered(info, random, 5, {0});
            const std::vector<Site> sites = sites_of(input, true);
            const vf::Vec3<double> spacing = info.geometry.spacing();
            std::array<test::Values, 3> components;
            test::for_each_voxel(info.extent, [&](const vf::Index& at) {
                const auto square = [&](const Site& site) {
                    return square_of(site.at - at, round % 2 == 1 ? uneven : vf::Index{1, 1, 1});
                };
                const vf::Index way = std::ranges::min_element(sites, {}, square)->at - at;
                for (int axis = 0; axis < 3; ++axis)
                    components[axis].push_back(static_cast<double>(way[axis]) * spacing[axis] *
                                               (axis < 2 ? -1 : 1));
            });
            test::Values expected;
            for (const test::Values& one : components)
                expected.insert(expected.end(), one.begin(), one.end());

            const vf::Pipeline nearest = vf::Distance{.nearest = true};
            const vf::RunOptions& options = schedule.options;
            const std::string where =
                schedule.name + " " + to_string(info.extent) + " round " + std::to_string(round);
            INFO(where);
            const vf::Volume found = nearest(input, options);
            CHECK(found.info().content == vf::Content::vectors);
            CHECK(test::largest_difference(test::values_of(found), expected) < 1e-4);
            CHECK(test::is_same_in_bricks(nearest, input, options));
        }
    }
}

TEST_CASE("offsets past 16 bits, and where there is no zero") {
    const vf::Pipeline nearest = vf::Distance{.unit = vf::Unit::vox, .nearest = true};
    const vf::Volume line =
        test::filled({{2, 40'000, 1}, uint8}, [](const vf::Index& at) { return at == vf::Index{} ? 0 : 1; });
    const test::Values found = test::values_of(nearest(line));
    CHECK(found[79'999] == -1);
    CHECK(found[159'999] == -39'999);
    CHECK(found.back() == 0);
    for (const vf::Extent extent : {vf::Extent{1, 1, 1}, vf::Extent{35, 3, 2}}) {
        const vf::Volume full = test::filled({extent, uint8}, [](const vf::Index& /*at*/) { return 1; });
        CHECK(test::values_of(nearest(full)) == test::Values(3 * voxel_count(extent), HUGE_VAL));
    }
}

}  // namespace nearest_sites
