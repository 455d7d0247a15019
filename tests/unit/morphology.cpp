#include <doctest/doctest.h>

#include <algorithm>
#include <cmath>

#include "support/budgets.hpp"
#include "support/small_groups.hpp"

namespace morphology {

using namespace vf::literals;
using enum vf::PixelType;

struct Trial {
    vf::Volume input;
    vf::Vec3<double> radius;
    vf::Shape shape;
    vf::Border border;
    double fill = border == vf::Border::constant ? 77 : 0;

    template <class Filter>
    vf::Pipeline filter() const {
        return Filter{{radius, vf::Unit::vox}, border, fill, shape};
    }
    vf::Volume extreme(const vf::Volume& volume, bool greatest) const {
        const auto pick = [=](test::Values& window) {
            return test::ranked(window, greatest ? window.size() - 1 : 0);
        };
        return test::volume_of(volume.info(), test::windowed(volume, radius, shape, border, fill, pick));
    }
};

TEST_CASE("dilation at any radius and border, past the volume's size too") {
    test::Random random(1);
    for (const auto& pair : test::sample_of({uint8, int16, float32}, uint8, float32)) {
        const test::Schedule schedule = test::with_few_programs(pair.first);
        const vf::PixelType type = pair.second;
        for (int round = 0; round < (schedule.name == "own" ? 30 : 10); ++round) {
            const auto length = [&] { return static_cast<double>(test::between(random, 0, 7)) / 2; };
            vf::Vec3<double> radius{length() + 1, length(), length()};
            if (round % 3 == 2) radius[round / 3 % 3] = static_cast<double>(test::between(random, 9, 40));
            const vf::Extent extent =
                test::random_extent(random, round < 3 ? vf::Extent{4, 4, 4} : vf::Extent{90, 14, 9});
            const Trial trial{test::noise({extent, type}, random), radius,
                              round % 2 == 0 ? vf::Shape::box : vf::Shape::ball, test::borders[round % 5]};
            const vf::Pipeline dilate = trial.filter<vf::Dilate>();
            INFO(schedule.name, " ", to_string(extent), " ", to_string(type), " ", dilate.words()[1],
                 " round ", round);
            CHECK(test::same_bytes(dilate(trial.input, schedule.options), trial.extreme(trial.input, true)));
            if (round >= 6) CHECK(test::is_same_in_bricks(dilate, trial.input, schedule.options));
        }
    }
}

TEST_CASE("volumes of many tiles") {
    test::Random random(2);
    for (const test::Schedule& schedule : test::schedules()) {
        if (schedule.name == "gpu") continue;  // the texture's kernels, but for their reads
        for (const vf::Shape shape : {vf::Shape::box, vf::Shape::ball}) {
            const Trial trial{
                test::noise({{210, 70, 40}, uint8}, random), {2, 1, 1}, shape, vf::Border::mirror};
            CHECK(test::same_bytes(trial.filter<vf::Dilate>()(trial.input, schedule.options),
                                   trial.extreme(trial.input, true)));
        }
    }
}

TEST_CASE("erosion by the shapes that a GPU marches with, in volumes of odd and even depth") {
    const test::Schedule schedule =
        test::with_gpu_kernels() ? test::texture_schedule() : test::own_schedule();
    test::Random random(4);
    std::size_t round = 0;
    for (const vf::Shape shape : {vf::Shape::ball, vf::Shape::box}) {
        for (const std::int64_t depth : {2, 3, 11}) {
            const Trial trial{
                test::noise({{37, 35, depth}, uint8}, random), {2, 3, 1}, shape, test::borders[round++ % 5]};
            CHECK(test::same_bytes(trial.filter<vf::Erode>()(trial.input, schedule.options),
                                   trial.extreme(trial.input, false)));
        }
    }
}

TEST_CASE("marching gives what the kernels for any radius give" * doctest::skip(!test::is_long())) {
    test::Random random(5);
    const vf::RunOptions general = test::in_small_groups(test::gpu_schedule()).options;
    using enum vf::Shape;
    const std::vector<std::pair<vf::Vec3<double>, vf::Shape>> shapes{
        {{1, 4.5, 2}, ball}, {{8.5, 8, 7}, ball}, {{7, 5, 7}, box}, {{9, 16, 16}, box}};
    std::size_t round = 0;
    for (const vf::PixelType type : {int8, uint16, float32}) {
        for (const auto& shape : shapes) {
            for (const std::int64_t depth : {1, 2, 39}) {
                const Trial trial{test::noise({{45, 70, depth}, type}, random), shape.first, shape.second,
                                  test::borders[round++ % 5]};
                INFO(to_string(type), " round ", round);
                for (const vf::Pipeline& filter : {trial.filter<vf::Dilate>(), trial.filter<vf::Erode>()})
                    CHECK(test::same_bytes(filter(trial.input, test::gpu_schedule().options),
                                           filter(trial.input, general)));
            }
        }
    }
}

TEST_CASE("erosion, and the steps that are made of both") {
    test::Random random(3);
    for (const vf::Border border : test::borders) {
        const Trial trial{test::noise({{40, 11, 7}, int16}, random),
                          {2, 1.5, 1},
                          border == vf::Border::wrap ? vf::Shape::box : vf::Shape::ball,
                          border};
        const vf::Volume& input = trial.input;
        const vf::Volume opened = trial.extreme(trial.extreme(input, false), true);
        const vf::Volume closed = trial.extreme(trial.extreme(input, true), false);
        const auto less = [&](const vf::Volume& a, const vf::Volume& b) {
            return test::filled(input.info(), [&](const vf::Index& at) {
                return std::clamp(test::value_at(a, at) - test::value_at(b, at), -32768.0, 32767.0);
            });
        };
        CHECK(test::same_bytes(trial.filter<vf::Erode>()(input), trial.extreme(input, false)));
        CHECK(test::same_bytes(trial.filter<vf::Open>()(input), opened));
        CHECK(test::same_bytes(trial.filter<vf::Close>()(input), closed));
        CHECK(test::same_bytes(trial.filter<vf::TopHat>()(input), less(input, opened)));
        CHECK(test::same_bytes(trial.filter<vf::BlackHat>()(input), less(closed, input)));
    }
}

TEST_CASE("a constant stays, with no frame, in thin volumes and at any radius") {
    for (const vf::Extent& extent : {vf::Extent{32, 32, 1}, {32, 32, 2}, {32, 32, 3}, {9, 9, 9}}) {
        const vf::Volume sevens = test::filled({extent, uint8}, [](const vf::Index&) { return 7; });
        for (const double radius : {2, 40}) {
            for (const vf::Pipeline& filter : std::vector<vf::Pipeline>{
                     vf::Close{vf::vox(radius)}, vf::Open{.radius = vf::vox(radius), .shape = vf::Shape::box},
                     vf::Mean{vf::vox(radius)}, vf::Unsharp{vf::vox(radius / 4)},
                     vf::Percentile{vf::vox(radius), 20}}) {
                CHECK(test::same_bytes(filter(sevens), sevens));
            }
        }
    }
}

TEST_CASE("in one slice, a radius must reach a neighbour within it") {
    const vf::Volume slice({9, 9, 1}, uint8, vf::Geometry::from_spacing({2, 2, 1}));
    CHECK_REFUSED(vf::ArgumentError, "reaches no neighbour", vf::Pipeline(vf::Dilate{1_mm})(slice));
}

TEST_CASE("a radius in millimetres reaches what the stored spacing just misses") {
    const vf::Volume dot = test::filled(
        {{5, 5, 5}, uint8, vf::Geometry::from_spacing({2.4000001, 2.4000001, 1.2})}, [](const vf::Index& at) {
            return at == vf::Index{2, 2, 2};
        });
    const test::Values grown = test::values_of(vf::Pipeline(vf::Dilate{2.4_mm})(dot));
    CHECK(std::count(grown.begin(), grown.end(), 1) == 9);
}

}  // namespace morphology
