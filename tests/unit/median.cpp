#include <doctest/doctest.h>

#include <algorithm>
#include <cmath>

#include "driver/watch.hpp"
#include "support/budgets.hpp"

using namespace vf::literals;
using enum vf::PixelType;

namespace {

void check_median(const vf::Volume& input, const vf::Vec3<double>& radius, vf::Shape shape, vf::Border border,
                  const test::Schedule& schedule) {
    const double fill = border == vf::Border::constant ? 77 : 0;
    const vf::Pipeline median = vf::Median{vf::Length(radius, vf::Unit::vox), border, fill, shape};
    INFO(schedule.name, " ", to_string(input.extent()), " ", to_string(input.type()), " ", median.words()[1],
         " shape ", static_cast<int>(shape), " border ", static_cast<int>(border));
    const vf::Volume output = median(input, schedule.options);
    CHECK(output.type() == input.type());
    CHECK(test::largest_difference(test::values_of(output),
                                   test::median_of(input, radius, shape, border, fill)) == 0);
}

std::vector<vf::PixelType> sample_of_types(std::vector<vf::PixelType> everyday) {
    return test::is_long() ? std::vector(test::native_types.begin(), test::native_types.end())
                           : std::move(everyday);
}

}  // namespace

TEST_CASE("3x3x3: every type and border, on every schedule") {
    test::Random random(1);
    for (const test::Schedule& schedule : test::schedules()) {
        for (const vf::PixelType type : schedule.name == "own"
                                            ? sample_of_types({uint8, int8, int16, uint32, float32})
                                        : schedule.name == "gpu" ? sample_of_types({uint8, uint16})
                                                                 : sample_of_types({uint8, int32, float32})) {
            for (const vf::Border border : test::borders) {
                const vf::Extent extent = test::random_extent(random, {150, 70, 10}) + vf::Extent{2, 2, 2};
                check_median(test::noise({extent, type}, random), {1, 1, 1}, vf::Shape::box, border,
                             schedule);
            }
        }
    }
}

TEST_CASE("any radius and shape, past the volume's size too") {
    test::Random random(2);
    for (const test::Schedule& schedule : test::schedules()) {
        for (const vf::PixelType type : schedule.name == "own"
                                            ? sample_of_types({uint8, uint16, int32, float32})
                                        : schedule.name == "gpu" ? sample_of_types({int16})
                                                                 : sample_of_types({float32})) {
            for (int round = 0; round < 15; ++round) {
                const auto length = [&] { return static_cast<double>(test::between(random, 0, 7)) / 2; };
                const vf::Vec3<double> radius{length() + 2, length(), length()};
                const vf::Extent extent =
                    test::random_extent(random, round < 5 ? vf::Extent{4, 4, 4} : vf::Extent{70, 12, 9});
                check_median(test::noise({extent, type}, random), radius,
                             round % 2 == 0 ? vf::Shape::box : vf::Shape::ball, test::borders[round % 5],
                             schedule);
            }
        }
    }
}

std::function<double(test::Values&)> percentile_at(double percent) {
    return [percent](test::Values& window) {
        const auto rank = static_cast<std::size_t>(static_cast<double>(window.size()) * percent / 100);
        return test::ranked(window, std::min(rank, window.size() - 1));
    };
}

TEST_CASE("percentiles of large windows, which a CPU slides") {
    test::Random random(7);
    for (const auto& pair : test::sample_of({uint8, uint16, float32}, float32, int16)) {
        const test::Schedule& schedule = pair.first;
        const vf::PixelType type = pair.second;
        for (int round = 0; round < (schedule.name == "own" ? 5 : 1); ++round) {
            const vf::Vec3<double> radius{static_cast<double>(test::between(random, 5, 9)), 5, 4};
            const vf::Shape shape = round % 2 == 0 ? vf::Shape::box : vf::Shape::ball;
            const double percent = std::array{37.5, 0.0, 100.0, 50.0, 99.0}[round];
            const vf::Volume input = test::noise({{test::between(random, 20, 50), 12, 10}, type}, random);
            const vf::Pipeline filter =
                vf::Percentile{{radius, vf::Unit::vox}, percent, test::borders[round], 0, shape};
            INFO(schedule.name, " ", to_string(type), " ", percent);
            CHECK(test::values_of(filter(input, schedule.options)) ==
                  test::windowed(input, radius, shape, test::borders[round], 0, percentile_at(percent)));
            if (round == 0 && schedule.name == "own")
                CHECK(test::is_same_in_bricks(filter, input, schedule.options));
        }
    }
    CHECK_REFUSED(vf::ArgumentError, "--rank", vf::Pipeline(vf::Percentile{})(vf::Volume({3, 3, 3}, uint8)));
}

TEST_CASE("percentiles of large boxes of bytes, which a CPU finds in histograms") {
    test::Random random(9);
    const std::array<vf::Vec3<double>, 5> radii{{{4, 4, 4}, {12, 12, 0}, {0, 20, 5}, {30, 2, 2}, {5, 4, 6}}};
    for (int round = 0; round < 5; ++round) {
        const double percent = std::array{50.0, 0.0, 100.0, 37.5, 80.0}[round];
        const vf::Border border = test::borders[round];
        const double fill = border == vf::Border::constant ? 77 : 0;
        // A noisy ramp, so that the answer passes through most groups of values, and back.
        const vf::Volume input =
            test::filled({{40, 23, 7}, round % 2 == 0 ? uint8 : int8}, [&](const vf::Index& at) {
                return std::abs(at.x - 17) * 8 + test::between(random, 0, 79) - round % 2 * 128;
            });
        const vf::Pipeline filter = vf::Percentile{{radii[round], vf::Unit::vox}, percent, border, fill};
        INFO("round ", round);
        CHECK(test::values_of(filter(input)) ==
              test::windowed(input, radii[round], vf::Shape::box, border, fill, percentile_at(percent)));
        if (round == 0) CHECK(test::is_same_in_bricks(filter, input, {}));
    }
}

TEST_CASE("percentiles of windows within 5x5x5, which a GPU keeps as bits") {
    test::Random random(8);
    for (const auto& pair : test::sample_of({uint8}, float32, int16)) {
        const test::Schedule& schedule = pair.first;
        const vf::PixelType type = pair.second;
        const std::array<vf::Vec3<double>, 5> radii{
            {{2, 2, 2}, {2.5, 2, 1}, {1, 2, 2}, {2, 1.5, 0}, {0, 0, 2}}};
        for (int round = 0; round < 5; ++round) {
            const vf::Vec3<double>& radius = radii[round];
            const vf::Shape shape = round % 2 == 0 ? vf::Shape::box : vf::Shape::ball;
            const double percent = std::array{50.0, 0.0, 100.0, 37.5, 80.0}[round];
            const vf::Border border = test::borders[4 - round];
            const double fill = border == vf::Border::constant ? 77 : 0;
            const vf::Volume input = test::noise({{test::between(random, 33, 40), 35, 7}, type}, random);
            const vf::Pipeline filter = vf::Percentile{{radius, vf::Unit::vox}, percent, border, fill, shape};
            INFO(schedule.name, " ", to_string(type), " round ", round);
            CHECK(test::values_of(filter(input, schedule.options)) ==
                  test::windowed(input, radius, shape, border, fill, percentile_at(percent)));
            if (round == 1) CHECK(test::is_same_in_bricks(filter, input, schedule.options));
        }
    }
}

TEST_CASE("tiny and flat volumes") {
    test::Random random(3);
    for (const test::Schedule& schedule : test::schedules()) {
        if (schedule.name == "gpu" && !test::is_long()) continue;
        for (const vf::Extent extent :
             {vf::Extent{1, 1, 1}, {3, 3, 3}, {10, 1, 1}, {1, 1, 9}, {2, 2, 2}, {67, 35, 1}}) {
            for (const vf::Border border : test::borders) {
                check_median(test::noise({extent, float32}, random), {1, 1, 1}, vf::Shape::box, border,
                             schedule);
            }
        }
    }
}

TEST_CASE("a window too large for local memory") {
    test::Random random(4);
    vf::DeviceInfo small = test::as_gpu(vf::Device::get_default()).info();
    small.local_memory = 1024;
    const test::Schedule schedule{"little local memory",
                                  {.devices = {vf::Device::get_default().with_info(small)}}};
    check_median(test::noise({{70, 40, 9}, int16}, random), {2, 3, 1}, vf::Shape::ball, vf::Border::mirror,
                 schedule);
}

TEST_CASE("NaN counts as the greatest value, beyond infinity") {
    test::Random random(5);
    const test::Values special{NAN, -NAN, HUGE_VAL, -HUGE_VAL, 0, -1, 1e-40};
    const vf::Volume input =
        test::filled({{33, 9, 7}, float32}, [&](auto) { return special[random() % special.size()]; });
    for (const test::Schedule& schedule : {test::own_schedule(), test::texture_schedule()}) {
        check_median(input, {1, 1, 1}, vf::Shape::box, vf::Border::nearest, schedule);
        check_median(input, {2, 0, 0}, vf::Shape::box, vf::Border::nearest, schedule);
    }
}

TEST_CASE("a constant stays, in thin volumes and at any radius") {
    for (const std::int64_t depth : {1, 2, 3}) {
        const vf::Volume sevens = test::filled({{32, 32, depth}, uint8}, [](auto) { return 7; });
        for (const double radius : {2.0, 40.0}) {
            CHECK(test::same_bytes(vf::Pipeline(vf::Median{vf::vox(radius)})(sevens), sevens));
        }
    }
}

TEST_CASE("a radius in millimetres reaches what the stored spacing just misses") {
    test::Random random(6);
    const vf::Volume input =
        test::noise({{9, 9, 9}, uint8, vf::Geometry::from_spacing({2.4000001, 1.2, 5})}, random);
    CHECK(test::values_of(vf::Pipeline(vf::Median{2.4_mm})(input)) ==
          test::median_of(input, {1, 2, 0}, vf::Shape::box, vf::Border::nearest));
    CHECK_REFUSED(vf::ArgumentError, "reaches no neighbour", vf::Pipeline(vf::Median{1_mm})(input));
    CHECK_REFUSED(vf::ArgumentError, "limit", vf::Pipeline(vf::Median{801_vox})(input));
}

TEST_CASE("a large median runs in launches that a watchdog allows, and the next call works") {
    const vf::Extent extent = test::is_long() ? vf::Extent{1536, 1536, 134} : vf::Extent{1536, 1536, 14};
    const std::int64_t count = voxel_count(extent);
    vf::Volume input(extent, uint8);
    auto* voxels = input.mutable_data<std::uint8_t>();
    std::fill_n(voxels, count / 2, 0);
    std::fill_n(voxels + count / 2, count / 2, 9);  // a step, which a median keeps
    voxels[count - 1] = 200;                        // and a speck, which it removes
    const test::driver::Watch watch;
    const vf::Volume output = vf::Pipeline(vf::Median{vf::vox(6, 6, 2)})(input);
    voxels[count - 1] = 9;
    CHECK(test::same_bytes(output, input));
    // A core, or a unit of a GPU, gets through 10^10 voxels of windows in about a second.
    const double units = vf::Device::get_default().info().compute_units;
    CHECK(static_cast<double>(count) * 13 * 13 * 5 / watch.launches() / units < 1e10);

    test::Random random(7);
    check_median(test::noise({{20, 15, 6}, uint8}, random), {6, 6, 2}, vf::Shape::box, vf::Border::nearest,
                 test::own_schedule());
}
