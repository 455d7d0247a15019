#include <doctest/doctest.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "support/budgets.hpp"

namespace convolution {

using enum vf::PixelType;
using enum vf::Convolve::Method;
using test::Values;

/// `sign` is 1 to convolve, and -1 for the adjoint.
Values convolved(const Values& in, const vf::Extent& extent, const Values& kernel, const vf::Extent& size,
                 vf::Border border, double fill, int sign = 1) {
    Values out;
    test::for_each_voxel(extent, [&](const vf::Index& at) {
        double sum = 0;
        auto weight = kernel.begin();
        test::for_each_voxel(size, [&](const vf::Index& tap) {
            const vf::Index offset = vf::Index{size.x / 2, size.y / 2, size.z / 2} - tap;
            if (*weight != 0)
                sum += *weight * test::beyond(in, extent, sign > 0 ? at + offset : at - offset, border, fill);
            ++weight;
        });
        out.push_back(sum);
    });
    return out;
}

/// The stated accuracy.
double tolerance_for(const vf::Volume& input, const vf::Volume& kernel) {
    double sum = 0;
    for (const double weight : test::values_of(kernel)) sum += std::abs(weight);
    return 1e-5 * sum * (is_integer(input.type()) ? highest_value(input.type()) : 1000);
}

void check_convolve(const vf::Volume& input, const vf::Volume& kernel, vf::Border border,
                    vf::Convolve::Method method, const test::Schedule& schedule) {
    INFO(schedule.name, " ", to_string(input.extent()), " ", to_string(input.type()), " kernel ",
         to_string(kernel.extent()), " border ", static_cast<int>(border), " method ",
         static_cast<int>(method));
    const double fill = border == vf::Border::constant ? 77 : 0;
    const vf::Volume output =
        vf::Pipeline(vf::Convolve{kernel, border, fill, method})(input, schedule.options);
    const Values exact = convolved(test::values_of(input), input.extent(), test::values_of(kernel),
                                   kernel.extent(), border, fill);
    CHECK(output.type() == float32);
    CHECK(test::largest_difference(test::values_of(output), exact) <= tolerance_for(input, kernel));
}

std::vector<vf::PixelType> types_for(const test::Schedule& schedule) {
    if (test::is_long()) return {test::native_types.begin(), test::native_types.end()};
    return {schedule.name == "own" ? float32 : schedule.name == "texture" ? uint8 : int16};
}

TEST_CASE("direct convolution, with odd and even kernels") {
    test::Random random(1);
    for (const test::Schedule& schedule : test::schedules()) {
        for (const vf::PixelType type : types_for(schedule)) {
            for (const vf::Border border : test::borders) {
                check_convolve(test::noise({test::random_extent(random, {50, 20, 12}), type}, random),
                               test::noise({test::random_extent(random, {6, 6, 4}), int8}, random), border,
                               direct, schedule);
            }
        }
    }
}

TEST_CASE("kernels larger than the volume, and than local memory") {
    test::Random random(2);
    for (const vf::Border border : test::borders) {
        const vf::Volume kernel = test::noise({{14, 11, 8}, float32}, random);
        for (const vf::Extent extent : {vf::Extent{1, 1, 1}, {2, 3, 4}, {9, 1, 2}})
            check_convolve(test::noise({extent, float32}, random), kernel, border, direct,
                           test::own_schedule());
    }
    check_convolve(test::noise({{9, 30, 28}, int16}, random), test::noise({{1, 20, 21}, float32}, random),
                   vf::Border::mirror, direct, test::gpu_schedule());
}

// On a GPU's schedule each shape of block takes seconds to compile, so these sizes share two.
TEST_CASE("convolution by FFT") {
    test::Random random(3);
    for (const test::Schedule& schedule : test::schedules()) {
        if (schedule.name == "gpu" && !test::is_long()) continue;
        for (const vf::PixelType type : types_for(schedule)) {
            for (const vf::Border border : test::borders) {
                check_convolve(test::noise({{23, 11, 10}, type}, random),
                               test::noise({{4, 5, 3}, float32}, random), border, fft, schedule);
            }
        }
    }
    check_convolve(test::noise({{23, 11, 3}, float32}, random), test::noise({{5, 4, 1}, float32}, random),
                   vf::Border::reflect, fft, test::own_schedule());
}

TEST_CASE("blocks whose sides take every radix, and odd numbers of pieces") {
    test::Random random(6);
    const std::vector<std::pair<vf::Extent, vf::Extent>> trials{{{40, 20, 5}, {3, 3, 2}},
                                                                {{5, 140, 38}, {2, 3, 3}},
                                                                {{90, 3, 3}, {33, 1, 2}},
                                                                {{370, 120, 3}, {3, 2, 1}}};
    for (const auto& [extent, size] : trials) {
        check_convolve(test::noise({extent, float32}, random), test::noise({size, float32}, random),
                       vf::Border::reflect, fft, test::own_schedule());
    }
}

TEST_CASE("both methods stream, and agree on a large kernel") {
    test::Random random(4);
    const vf::Volume input = test::noise({{100, 98, 97}, float32}, random);
    const vf::Volume kernel = test::noise({{12, 13, 12}, float32}, random);
    const vf::RunOptions options = test::own_schedule().options;
    const vf::Pipeline by_sums = vf::Convolve{kernel, vf::Border::wrap, 0, direct};
    const vf::Volume whole = by_sums(input, options);

    const vf::Pipeline by_size = vf::Convolve{kernel, vf::Border::wrap};
    const test::Streamed blocks = test::run_within(
        test::least_budget(by_size, input, options) + input.info().bytes() / 2, by_size, input, options);
    CHECK(blocks.most_bricks > 1);
    CHECK(test::largest_difference(test::values_of(blocks.output), test::values_of(whole)) <=
          tolerance_for(input, kernel) / 10);

    const test::Streamed bricks = test::run_within(input.info().bytes() / 4, by_sums, input, options);
    CHECK(bricks.most_bricks > 1);
    CHECK(test::same_bytes(bricks.output, whole));
}

TEST_CASE("a NaN goes only where a weight takes it, or is refused") {
    test::Random random(5);
    vf::Volume input = test::noise({{23, 11, 10}, float32}, random);
    input.mutable_data<float>()[(5 * 11 + 5) * 23 + 10] = NAN;
    const vf::Volume kernel = test::filled({{4, 5, 3}, float32}, [](auto at) { return at.x == 1 ? 0 : 1; });
    check_convolve(input, kernel, vf::Border::nearest, automatic, test::own_schedule());
    CHECK_REFUSED(vf::Error, "NaN", vf::Pipeline(vf::Convolve{.kernel = kernel, .method = fft})(input));
    CHECK_REFUSED(
        vf::Error, "NaN",
        vf::Pipeline(vf::Deconvolve{kernel, 1})(test::volume_of({{3, 1, 1}, float32}, {1, NAN, 1})));
    CHECK_REFUSED(vf::Error, "kernel holds NaN", vf::Pipeline(vf::Convolve{input})(kernel));
}

TEST_CASE("each channel may have its own kernel, which may be a volume of the run") {
    test::Random random(6);
    const vf::Volume input = test::noise({{6, 5, 4}, float32, {}, 2, 3}, random);
    const vf::Volume gains = test::volume_of({{1, 1, 1}, float32, {}, 1, 3}, {1, 2, -4});
    Values scaled = test::values_of(input);
    for (std::size_t i = 0; i < scaled.size(); ++i) scaled[i] *= gains.data<float>()[i / (scaled.size() / 3)];
    CHECK(test::values_of(vf::Pipeline(vf::Convolve{gains})(input)) == scaled);
    CHECK(test::same_bytes(vf::Pipeline(vf::Convolve{vf::Operand::named("input")})(input),
                           vf::Pipeline(vf::Convolve{input})(input)));
}

Values richardson_lucy_of(const vf::Volume& input, const vf::Volume& kernel, int iterations,
                          vf::Border border) {
    Values psf = test::values_of(kernel);
    const double sum = std::accumulate(psf.begin(), psf.end(), 0.0);
    for (double& weight : psf) weight /= sum;
    Values observed = test::values_of(input);
    for (double& value : observed) value = std::max(value, 0.0);
    Values estimate = observed;
    for (int round = 0; round < iterations; ++round) {
        Values ratio = convolved(estimate, input.extent(), psf, kernel.extent(), border, 0);
        for (std::size_t i = 0; i < ratio.size(); ++i)
            ratio[i] = observed[i] == 0 ? 0 : observed[i] / ratio[i];
        const Values factor = convolved(ratio, input.extent(), psf, kernel.extent(), border, 1, -1);
        for (std::size_t i = 0; i < ratio.size(); ++i) estimate[i] *= factor[i];
    }
    return estimate;
}

TEST_CASE("deconvolve agrees with its definition") {
    test::Random random(7);
    for (const test::Schedule& schedule : test::schedules()) {
        if (schedule.name != "own" && !test::is_long()) continue;
        for (const vf::Border border : test::borders) {
            // Half are the rounding error of 0, as an FFT leaves it.
            const vf::Volume input = test::filled({{23, 11, 10}, float32}, [&](const vf::Index&) {
                return std::max(std::uniform_real_distribution(-1000.0, 1000.0)(random), -1e-3);
            });
            const vf::Volume psf = test::noise({{4, 5, 3}, uint8}, random);
            const Values exact = richardson_lucy_of(input, psf, 3, border);
            for (const vf::Convolve::Method method : {direct, fft}) {
                INFO(schedule.name, " border ", static_cast<int>(border), " method ",
                     static_cast<int>(method));
                const vf::Volume output =
                    vf::Pipeline(vf::Deconvolve{psf, 3, border, 0, method})(input, schedule.options);
                CHECK(test::largest_difference(test::values_of(output), exact) <=
                      1e-5 * *std::max_element(exact.begin(), exact.end()));
            }
        }
    }
}

TEST_CASE("deconvolve streams its iterations") {
    test::Random random(8);
    const vf::Volume input = vf::Pipeline(vf::Cast{float32})(test::noise({{48, 44, 40}, uint8}, random));
    const vf::Pipeline step = vf::Deconvolve{test::noise({{5, 4, 5}, uint8}, random), 12, vf::Border::wrap};
    const vf::RunOptions options = test::own_schedule().options;
    const std::size_t least = test::least_budget(step, input, options);
    CHECK(least < input.info().bytes() / 4);
    for (const std::size_t budget : {least, 2 * input.info().bytes()}) {
        const test::Streamed run = test::run_within(budget, step, input, options);
        CHECK(run.passes > 1);
        CHECK(test::same_bytes(run.output, step(input, options)));
    }
}

TEST_CASE("wrong kernels are named") {
    const vf::Volume input({2000, 60, 60}, uint8);
    const auto run = [&](const vf::Pipeline& step) { step(input); };
    CHECK_REFUSED(vf::ArgumentError, "is a number", run(vf::Convolve{3}));
    CHECK_REFUSED(vf::ArgumentError, "limit", run(vf::Convolve{vf::Volume({1500, 30, 30}, uint8)}));
    CHECK_REFUSED(vf::VolumeError, "needs as many", run(vf::Convolve{vf::Volume({{3, 3, 3}, uint8, {}, 2})}));
    CHECK_REFUSED(vf::Error, "no value above 0", run(vf::Deconvolve{vf::Volume({3, 3, 3}, uint8)}));

    std::string warning;
    const vf::Volume fine({4, 4, 4}, float32, vf::Geometry::from_spacing({1, 1, 1}));
    const vf::Volume coarse({3, 3, 3}, float32, vf::Geometry::from_spacing({1, 1, 2}));
    vf::Pipeline(vf::Convolve{coarse})(fine,
                                       {.on_warning = [&](const std::string& text) { warning = text; }});
    CHECK(warning.find("1x1x2mm") != std::string::npos);
    const auto psf = [&](const Values& values) { return test::volume_of({{1, 1, 3}, float32}, values); };
    CHECK_REFUSED(vf::VolumeError, "1x1x2mm",
                  vf::Pipeline(vf::Deconvolve{psf({1, 2, 1}).with_geometry(coarse.geometry())})(fine));
    vf::Pipeline(vf::Deconvolve{psf({0, 1, 0})})(
        psf({-1, 0, 40}), {.on_warning = [&](const std::string& text) { warning = text; }});
    CHECK(warning.find("down to -1, are taken as 0") != std::string::npos);
    CHECK_REFUSED(vf::VolumeError, "the PSF has negative",
                  vf::Pipeline(vf::Deconvolve{psf({-1, 2, 1})})(fine));
    CHECK_REFUSED(vf::VolumeError, "clamp 0 inf",
                  vf::Pipeline(vf::Deconvolve{psf({1, 2, 1})})(psf({-1000, 0, 40})));
}

}  // namespace convolution
