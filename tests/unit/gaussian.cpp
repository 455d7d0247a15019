#include <doctest/doctest.h>

#include <cmath>

#include "support/volumes.hpp"

using namespace vf::literals;
using enum vf::PixelType;

namespace {

/// Half a step of rounding, and the stated accuracy.
void check_gaussian(const vf::Volume& input, const vf::Vec3<double>& sigma, vf::Border border,
                    const test::Schedule& schedule) {
    const double fill = border == vf::Border::constant ? 77 : 0;
    const vf::Pipeline gaussian = vf::Gaussian{vf::Length(sigma, vf::Unit::vox), border, fill};
    INFO(schedule.name, " ", to_string(input.extent()), " ", to_string(input.type()), " ",
         gaussian.words()[1], " border ", static_cast<int>(border));
    const vf::Volume output = gaussian(input, schedule.options);
    double magnitude = fill;
    for (const double value : test::values_of(input)) {
        if (std::isfinite(value)) magnitude = std::max(magnitude, std::abs(value));
    }
    CHECK(output.type() == input.type());
    CHECK(test::largest_difference(test::values_of(output), test::gaussian_of(input, sigma, border, fill)) <=
          (is_integer(input.type()) ? 0.5 : 0) + 1e-5 * magnitude);
}

/// The types of a schedule's everyday sample; all of them in a long run.
std::vector<vf::PixelType> types_for(const test::Schedule& schedule) {
    if (test::is_long() || schedule.name == "own")
        return {test::native_types.begin(), test::native_types.end()};
    return schedule.name == "texture" ? std::vector{uint8, int16, float32} : std::vector{uint8, int32};
}

}  // namespace

TEST_CASE("every type and border, on every schedule") {
    test::Random random(1);
    for (const test::Schedule& schedule : test::schedules()) {
        for (const vf::PixelType type : types_for(schedule)) {
            for (const vf::Border border : test::borders) {
                const vf::Extent extent = test::random_extent(random, {150, 40, 12}) + vf::Extent{8, 8, 8};
                check_gaussian(test::noise({extent, type}, random), {1, 0.8, 0.9}, border, schedule);
            }
        }
    }
}

TEST_CASE("sizes below the window's, and odd ones") {
    test::Random random(2);
    for (const test::Schedule& schedule : test::schedules()) {
        for (const vf::Extent extent :
             {vf::Extent{1, 1, 1}, {3, 3, 3}, {10, 1, 1}, {1, 1, 7}, {2, 9, 1}, {700, 3, 2}}) {
            // On the GPU's schedules each folded radius is a program of its own.
            if (schedule.name != "own" && !test::is_long() && extent.y != 1) continue;
            for (const vf::Border border : test::borders) {
                if (schedule.name != "own" && !test::is_long() && border != vf::Border::reflect) continue;
                check_gaussian(test::noise({extent, float32}, random), {1, 1, 1}, border, schedule);
            }
        }
    }
}

TEST_CASE("random sigmas, past the volume's size too") {
    test::Random random(3);
    for (const test::Schedule& schedule : test::schedules()) {
        for (int round = 0; round < (schedule.name == "own" ? 60 : test::is_long() ? 25 : 0); ++round) {
            vf::Vec3<double> sigma;
            for (int axis = 0; axis < 3; ++axis) {
                sigma[axis] = static_cast<double>(test::between(random, 0, round % 2 == 0 ? 30 : 150)) / 10;
            }
            const vf::Volume input =
                test::noise({test::random_extent(random, {70, 50, 40}), float32}, random);
            check_gaussian(input, sigma, test::borders[round % 5], schedule);
        }
    }
}

TEST_CASE("wide Gaussians give the same bits on every schedule") {
    test::Random random(4);
    const vf::Volume input = test::noise({{50, 45, 41}, float32}, random);
    const vf::Pipeline wide = vf::Gaussian{vf::vox(5, 4.5, 6)};
    check_gaussian(input, {5, 4.5, 6}, vf::Border::nearest, test::own_schedule());
    for (const test::Schedule& schedule : test::schedules()) {
        CHECK(test::same_bytes(wide(input, schedule.options), wide(input)));
    }
}

TEST_CASE("a NaN touches only the outputs whose window holds it") {
    test::Random random(5);
    vf::Volume input = test::noise({{40, 20, 20}, float32}, random);
    input.mutable_data<float>()[(10 * 20 + 10) * 40 + 20] = NAN;
    for (const test::Schedule& schedule : test::schedules()) {
        check_gaussian(input, {1, 0.8, 0.75}, vf::Border::nearest, schedule);
    }
}

TEST_CASE("a constant stays, in thin volumes and at any sigma") {
    for (const std::int64_t depth : {1, 2, 3}) {
        const vf::Volume sevens = test::filled({{32, 32, depth}, uint8}, [](auto) { return 7; });
        for (const double sigma : {0.5, 3.0, 40.0}) {
            CHECK(test::same_bytes(vf::Pipeline(vf::Gaussian{vf::vox(sigma)})(sevens), sevens));
        }
    }
}

TEST_CASE("each axis shows its own sigma in millimetres") {
    const vf::VolumeInfo info{{65, 65, 65}, float32, vf::Geometry::from_spacing({1, 1, 2})};
    const vf::Volume impulse = test::filled(info, [](auto at) { return at == vf::Index{32, 32, 32}; });
    const vf::Volume blob = vf::Pipeline(vf::Gaussian{vf::mm(1, 2, 4)})(impulse);
    const double peak = test::value_at(blob, {32, 32, 32});
    for (const vf::Index one_sigma_off : {vf::Index{33, 32, 32}, {32, 34, 32}, {32, 32, 34}}) {
        CHECK(test::value_at(blob, one_sigma_off) / peak == doctest::Approx(std::exp(-0.5)));
    }
    CHECK(blob.geometry().affine == info.geometry.affine);
    const vf::Volume by_width = vf::Pipeline(vf::Gaussian{.fwhm = 4_mm})(impulse);
    CHECK(test::value_at(by_width, {32, 32, 33}) / test::value_at(by_width, {32, 32, 32}) ==
          doctest::Approx(0.5));
}

TEST_CASE("smoothing an integer mask gets a warning, and other values none") {
    for (const test::Schedule& schedule : test::schedules()) {
        for (const int inside : {1, 200}) {
            int warnings = 0;
            vf::RunOptions options = schedule.options;
            options.on_warning = [&](const std::string&) { ++warnings; };
            const vf::Volume mask =
                test::filled({{20, 20, 20}, uint8}, [&](auto at) { return at.x > 9 ? inside : 0; });
            vf::Pipeline(vf::Gaussian{1_vox})(mask, options);
            CHECK(warnings == (inside == 1 ? 1 : 0));
        }
    }
}

TEST_CASE("wrong parameters are named") {
    const vf::Volume input({4, 4, 4}, uint8);
    const auto run = [&](const vf::Gaussian& gaussian) { vf::Pipeline{gaussian}(input); };
    CHECK_REFUSED(vf::ArgumentError, "--spacing", run({1_mm}));
    CHECK_REFUSED(vf::ArgumentError, "either a sigma", run({}));
    CHECK_REFUSED(vf::ArgumentError, "limit", run({1e9_vox}));
    CHECK_REFUSED(vf::ArgumentError, "cannot hold the fill", run({1_vox, vf::Border::constant, -1}));
    CHECK_REFUSED(vf::ArgumentError, "--border constant", run({1_vox, vf::Border::wrap, 1}));
}
