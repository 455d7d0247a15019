#include <doctest/doctest.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "support/budgets.hpp"

namespace box_statistics {

using namespace vf::literals;
using enum vf::PixelType;

double mean(test::Values& window) {
    return std::accumulate(window.begin(), window.end(), 0.0) / static_cast<double>(window.size());
}

double deviation(test::Values& window) {
    const double centre = mean(window);
    for (double& value : window) value = std::pow(value - centre, 2);
    return std::sqrt(mean(window));
}

double magnitude_of(vf::PixelType type) {
    return is_integer(type) ? highest_value(type) : 1000;
}

/// Calls `check` with radii that make one, two and three stages.
template <class Check>
void for_random_boxes(const std::vector<std::pair<test::Schedule, vf::PixelType>>& pairs, Check check) {
    test::Random random(1);
    for (const auto& pair : pairs) {
        const test::Schedule& schedule = pair.first;
        const vf::PixelType type = pair.second;
        for (int round = 0; round < 10; ++round) {
            const auto length = [&] {
                return static_cast<double>(test::between(random, 0, round < 2 ? 1 : 3));
            };
            vf::Vec3<double> radius{std::max(length(), 1.0), length(), length()};
            if (round >= 7) radius[round % 3] = std::array{17, 33, 50}[round - 7];
            const vf::Extent extent =
                test::random_extent(random, round % 4 == 3 ? vf::Extent{4, 4, 4} : vf::Extent{80, 14, 9});
            const vf::Border border = test::borders[round % 5];
            INFO(schedule.name, " ", to_string(extent), " ", to_string(type), " round ", round);
            check(test::noise({extent, type}, random), radius, border,
                  border == vf::Border::constant ? 77 : 0, schedule.options);
        }
    }
}

TEST_CASE("the mean of a box") {
    for_random_boxes(test::sample_of({uint8, float32}, float32, float32), [](const vf::Volume& input,
                                                                             const vf::Vec3<double>& radius,
                                                                             vf::Border border, double fill,
                                                                             const vf::RunOptions& options) {
        const vf::Pipeline filter = vf::Mean{{radius, vf::Unit::vox}, border, fill};
        const vf::Volume output = filter(input, options);
        CHECK(output.type() == input.type());
        CHECK(test::largest_difference(test::values_of(output),
                                       test::windowed(input, radius, vf::Shape::box, border, fill, mean)) <=
              (is_integer(input.type()) ? 0.5 : 0) + 1e-5 * magnitude_of(input.type()));
        CHECK(test::is_same_in_bricks(filter, input, options));
    });
}

TEST_CASE("the variance of a box") {
    for_random_boxes(test::sample_of({float32}, float32, float32),
                     [](const vf::Volume& input, const vf::Vec3<double>& radius, vf::Border border,
                        double fill, const vf::RunOptions& options) {
                         const vf::Pipeline filter = vf::Variance{{radius, vf::Unit::vox}, border, fill};
                         test::Values found = test::values_of(filter(input, options));
                         for (double& value : found) value = std::sqrt(value);
                         CHECK(test::largest_difference(found, test::windowed(input, radius, vf::Shape::box,
                                                                              border, fill, deviation)) <=
                               1e-6 * magnitude_of(input.type()));
                         CHECK(test::is_same_in_bricks(filter, input, options));
                     });
}

TEST_CASE("little noise on a large value") {
    test::Random random(2);
    std::normal_distribution<double> noise(30000, 3);
    const vf::Volume input =
        test::filled({{40, 40, 40}, float32}, [&](const vf::Index&) { return noise(random); });
    test::Values variances = test::values_of(vf::Pipeline(vf::Variance{2_vox, vf::Border::wrap})(input));
    CHECK(mean(variances) == doctest::Approx(9 * 124.0 / 125).epsilon(0.02));
    CHECK(std::ranges::min(variances) > 3);
    CHECK(std::ranges::max(variances) < 18);
}

TEST_CASE("a NaN touches only the means whose box holds it") {
    const vf::Volume input = test::filled({{70, 30, 9}, float32}, [](const vf::Index& at) {
        return at == vf::Index{33, 12, 4} ? NAN : 1;
    });
    const test::Values means = test::values_of(vf::Pipeline(vf::Mean{vf::vox(5, 3, 2)})(input));
    CHECK(std::count_if(means.begin(), means.end(), [](double value) { return std::isnan(value); }) ==
          11 * 7 * 5);
}

TEST_CASE("unsharp masking rounds and saturates once") {
    test::Random random(3);
    const vf::Volume input = test::noise({{37, 20, 9}, uint8}, random);
    test::Values expected = test::gaussian_of(input, {1.5, 1.5, 1.5}, vf::Border::reflect);
    const test::Values values = test::values_of(input);
    for (std::size_t i = 0; i < values.size(); ++i)
        expected[i] = std::clamp(values[i] + 0.75 * (values[i] - expected[i]), 0.0, 255.0);
    const vf::Volume output = vf::Pipeline(vf::Unsharp{1.5_vox, 0.75, vf::Border::reflect})(input);
    CHECK(output.type() == uint8);
    CHECK(test::largest_difference(test::values_of(output), expected) <= 0.5 + 255e-5);
}

}  // namespace box_statistics
