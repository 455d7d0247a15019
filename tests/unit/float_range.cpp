#include <doctest/doctest.h>

#include <algorithm>
#include <cmath>

#include "support/budgets.hpp"

/// A filter that commutes with a factor must do so for very large and very small ones.
namespace float_range {

using namespace vf::literals;
using enum vf::PixelType;
using test::Values;

vf::Volume times(const vf::Volume& volume, double factor) {
    Values values = test::values_of(volume);
    for (double& value : values) value *= factor;
    return test::volume_of(volume.info(), values);
}

/// From 0 to 1.
vf::Volume unit_noise(double lean = 0) {
    test::Random random(1);
    return test::filled(
        {{19, 12, 9}, float32, vf::Geometry::from_affine({{{1, 0, 0, 0}, {0, 1, lean, 0}, {0, 0, 2, 0}}})},
        [&](const vf::Index&) { return std::uniform_real_distribution(0.0, 1.0)(random); });
}

/// The result grows with that power of the factor.
void check_scaling(const std::function<vf::Pipeline(double)>& step, const std::vector<double>& factors,
                   int power = 1, const vf::Volume& input = unit_noise(), double tolerance = 1e-6) {
    for (const test::Schedule& schedule : test::pointer_schedules()) {
        const Values plain = test::values_of(step(1)(input, schedule.options));
        const double magnitude = std::max(std::ranges::max(plain), -std::ranges::min(plain));
        REQUIRE(magnitude > 0);
        for (const double factor : factors) {
            INFO(schedule.name, " ", step(1).words()[0], " times ", factor);
            Values found = test::values_of(step(factor)(times(input, factor), schedule.options));
            for (double& value : found) value /= std::pow(factor, power);
            CHECK(test::largest_difference(found, plain) <= tolerance * magnitude);
        }
    }
}

auto always(const vf::Pipeline& step) {
    return [step](double) { return step; };
}

// About 1e21, 1e-24 and 3e38. Powers of two leave the input's digits as they are.
constexpr double huge = 0x1p70;
constexpr double tiny = 0x1p-80;
constexpr double largest = 0x1p128;

TEST_CASE("linear filters and derivatives are right over the range of floats") {
    const vf::Volume weights = test::volume_of({{4, 1, 1}, float32}, {-0.25, -0.5, 0.75, 0.75});
    for (const vf::Pipeline& step : std::vector<vf::Pipeline>{
             vf::Gaussian{1_vox}, vf::Mean{2_vox}, vf::Mean{vf::vox(40, 17, 1)}, vf::Dog{}, vf::Gradient{},
             vf::Gradient{5_vox}, vf::Laplacian{1_mm}, vf::Sobel{true}, vf::Unsharp{1_vox, -0.5},
             vf::Vesselness{{1_mm}, vf::Vesselness::Method::sato}})
        check_scaling(always(step), {huge, tiny, largest});
    // The gamma that it chooses has six digits, and is squared.
    constexpr double of_gamma = 2e-5;
    check_scaling(always(vf::Vesselness{{1_mm}}), {huge, tiny, largest}, 0, unit_noise(), of_gamma);
    check_scaling([](double factor) { return vf::Vesselness{.gamma = 0.1 * factor}; }, {huge, tiny, largest},
                  0);
    check_scaling(always(vf::Convolve{weights}), {huge, tiny});
    for (const vf::Pipeline& step : std::vector<vf::Pipeline>{vf::Gaussian{1_mm}, vf::Gradient{},
                                                              vf::Gradient{1_mm}, vf::Laplacian{1_mm}})
        check_scaling(always(step), {huge, tiny, largest}, 1, unit_noise(0.7));
    check_scaling(always(vf::Vesselness{{1_mm}}), {huge, tiny}, 0, unit_noise(0.7), of_gamma);
}

TEST_CASE("no sum overflows on the way to a result that fits") {
    const vf::Volume high =
        test::filled({{19, 12, 9}, float32, vf::Geometry::from_spacing({0.125, 0.125, 0.125})},
                     [](const vf::Index&) { return 3e38; });
    const vf::Volume weights = test::volume_of({{3, 1, 1}, float32}, {2, 2, -4});
    const auto off_by = [&](const vf::Pipeline& step, double exact) {
        return test::largest_difference(test::values_of(step(high)),
                                        Values(voxel_count(high.extent()), exact)) /
               3e38;
    };
    for (const vf::Pipeline& step :
         std::vector<vf::Pipeline>{vf::Sobel{}, vf::Laplacian{}, vf::Convolve{weights}, vf::Variance{}})
        CHECK(off_by(step, 0) <= 1e-5);
    CHECK(off_by(vf::Mean{1_vox, vf::Border::constant, 3e38}, 3e38) <= 1e-5);
    CHECK(off_by(vf::Mean{20_vox, vf::Border::constant, 3e38}, 3e38) <= 1e-5);

    const vf::Volume stripes =
        test::filled(high.info(), [](const vf::Index& at) { return at.x % 2 == 0 ? 3e38 : -3e38; });
    for (const vf::Pipeline& step : std::vector<vf::Pipeline>{vf::Bilateral{1_vox, 5}, vf::Diffusion{5},
                                                              vf::TotalVariation{5}, vf::Unsharp{1_vox, 0}})
        CHECK(test::same_bytes(step(stripes), stripes));
}

TEST_CASE("restoration is right over the range of floats") {
    check_scaling([](double factor) { return vf::NonLocalMeans{0.25 * factor, 1_vox}; }, {huge, tiny});
    check_scaling([](double factor) { return vf::TotalVariation{0.25 * factor, 3}; }, {huge, tiny});
    check_scaling([](double factor) { return vf::Diffusion{0.25 * factor, 3}; }, {huge, tiny});
    check_scaling([](double factor) { return vf::Bilateral{1_vox, 0.25 * factor}; }, {huge, tiny});
    const vf::Volume psf = test::volume_of({{3, 1, 1}, float32}, {1, 2, 1});
    for (const auto method : {vf::Convolve::Method::direct, vf::Convolve::Method::fft})
        check_scaling(always(vf::Deconvolve{psf, 2, vf::Border::nearest, 0, method}), {huge, tiny});

    const vf::Volume faint = times(unit_noise(), tiny);
    CHECK(test::same_bytes(vf::Pipeline(vf::NonLocalMeans{0, 1_vox})(faint), faint));
    CHECK(test::same_bytes(vf::Pipeline(vf::TotalVariation{0, 3})(faint), faint));
    for (const double factor : {huge, tiny}) {
        double noise = 0;
        vf::Pipeline(vf::Diffusion{})(
            times(unit_noise(), factor),
            {.on_report = [&](const vf::Report& report) { noise = report.rows[0][0]; }});
        CHECK(noise / factor == doctest::Approx(std::sqrt(1.0 / 12)).epsilon(0.1));
    }
    CHECK_REFUSED(vf::VolumeError, "between 1e-30 and 1e+30",
                  vf::Pipeline(vf::Diffusion{})(times(unit_noise(), 1e36)));
}

TEST_CASE("a variance that float32 cannot hold is refused") {
    check_scaling(always(vf::Variance{2_vox}), {0x1p60, 0x1p-45}, 2);
    for (const test::Schedule& schedule : test::pointer_schedules()) {
        for (const double factor : {huge, tiny})
            CHECK_REFUSED(vf::VolumeError, "1e-15 and 1e19",
                          vf::Pipeline(vf::Variance{2_vox})(times(unit_noise(), factor), schedule.options));
    }
    // Neither an infinity nor a faint part of a volume is a reason.
    vf::Volume mixed = times(unit_noise(), tiny);
    mixed.mutable_data<float>()[0] = INFINITY;
    mixed.mutable_data<float>()[10] = 1;
    CHECK(test::value_at(vf::Pipeline(vf::Variance{})(mixed), {10, 1, 1}) == doctest::Approx(26.0 / 729));
}

}  // namespace float_range
