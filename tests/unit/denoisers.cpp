#include <doctest/doctest.h>

#include <algorithm>
#include <cmath>

#include "support/budgets.hpp"

namespace denoisers {

using namespace vf::literals;
using enum vf::PixelType;
using test::Values;

/// A volume's values, with a border.
struct Field {
    Values values;
    vf::Extent extent;
    vf::Border border;
    double fill;

    double operator()(const vf::Index& at) const { return test::beyond(values, extent, at, border, fill); }

    template <class Value>
    Field mapped(Value value) const {
        Field result{{}, extent, border, fill};
        test::for_each_voxel(extent, [&](const vf::Index& at) { result.values.push_back(value(at)); });
        return result;
    }
};

template <class Visit>
void for_each_offset(vf::Extent reach, const vf::Extent& volume, Visit visit) {
    for (int axis = 0; axis < 3; ++axis) reach[axis] = volume[axis] == 1 ? 0 : reach[axis];
    test::for_each_voxel(reach + reach + vf::Extent{1, 1, 1},
                         [&](const vf::Index& at) { visit(at - reach); });
}

vf::Index along(int axis) {
    return {axis == 0, axis == 1, axis == 2};
}

double finite_or_zero(double value) {
    return std::isfinite(value) ? value : 0;
}

const vf::Vec3<double> spacing{1, 0.8, 2};

vf::Vec3<double> axis_weights(const vf::Extent& extent) {
    const double finest = extent.y > 1 ? 0.8 : extent.x > 1 ? 1 : 2;
    vf::Vec3<double> weights;
    for (int axis = 0; axis < 3; ++axis) weights[axis] = extent[axis] > 1 ? finest / spacing[axis] : 0;
    return weights;
}

/// With a sigma of 0.7 mm.
Values bilateral_of(const Field& in, double range) {
    const auto mean = [&](const vf::Index& at) {
        double sum = 0;
        double total = 0;
        for_each_offset({2, 3, 1}, in.extent, [&](const vf::Index& offset) {
            double exponent = std::pow((in(at + offset) - in(at)) / range, 2);
            for (int axis = 0; axis < 3; ++axis)
                exponent += std::pow(static_cast<double>(offset[axis]) * spacing[axis] / 0.7, 2);
            sum += std::exp(-exponent / 2) * in(at + offset);
            total += std::exp(-exponent / 2);
        });
        return sum / total;
    };
    return in.mapped(mean).values;
}

Values nlm_of(const Field& in, double noise, const vf::Extent& search, const vf::Extent& patch) {
    const auto mean = [&](const vf::Index& at) {
        double sum = 0;
        double total = 0;
        for_each_offset(search, in.extent, [&](const vf::Index& offset) {
            double squares = 0;
            double count = 0;
            for_each_offset(patch, in.extent, [&](const vf::Index& within) {
                const double difference = in(at + offset + within) - in(at + within);
                squares += difference * difference;
                ++count;
            });
            const double weight =
                std::exp(-std::max(squares / count - 2 * noise * noise, 0.0) / std::pow(0.9 * noise, 2));
            sum += weight * in(at + offset);
            total += weight;
        });
        return sum / total;
    };
    return in.mapped(mean).values;
}

Values diffusion_of(Field u, double contrast, int iterations, bool rational) {
    const vf::Vec3<double> w = axis_weights(u.extent);
    const double step = 1 / (1 + 2 * (w.x * w.x + w.y * w.y + w.z * w.z));
    for (int i = 0; i < iterations; ++i) {
        u = u.mapped([&](const vf::Index& at) {
            double value = u(at);
            for (int axis = 0; axis < 3; ++axis) {
                for (const vf::Index& neighbour : {at + along(axis), at - along(axis)}) {
                    const double difference = finite_or_zero(u(neighbour) - u(at));
                    const double square = std::pow(w[axis] * difference / contrast, 2);
                    value += step * w[axis] * w[axis] * difference *
                             (rational ? 1 / (1 + square) : std::exp(-square));
                }
            }
            return value;
        });
    }
    return u.values;
}

Values tv_of(const Field& in, double weight, int iterations) {
    const vf::Vec3<double> w = axis_weights(in.extent);
    const bool wraps = in.border == vf::Border::wrap;
    vf::Extent margin;
    for (int axis = 0; axis < 3; ++axis) {
        if (in.border == vf::Border::mirror || in.border == vf::Border::constant)
            margin[axis] = w[axis] > 0 ? 16 : 0;
    }
    const Field shape{{}, in.extent + margin + margin, wraps ? in.border : vf::Border::nearest, 0};
    const Field noisy = shape.mapped([&](const vf::Index& at) { return in(at - margin); });
    const Field zero{Values(noisy.values.size()), shape.extent, wraps ? in.border : vf::Border::constant, 0};
    const double step = 1 / (2 * std::max(w.x * w.x + w.y * w.y + w.z * w.z, 1.0));

    std::array dual{zero, zero, zero};
    Field u = noisy;
    for (int i = 0; i < iterations; ++i) {
        std::size_t index = 0;
        test::for_each_voxel(shape.extent, [&](const vf::Index& at) {
            vf::Vec3<double> gradient;
            for (int axis = 0; axis < 3; ++axis)
                gradient[axis] = w[axis] * finite_or_zero(u(at + along(axis)) - u(at));
            const double divisor = 1 + step / weight * std::hypot(gradient.x, gradient.y, gradient.z);
            for (int axis = 0; axis < 3; ++axis)
                dual[axis].values[index] = (dual[axis].values[index] - step * gradient[axis]) / divisor;
            ++index;
        });
        u = shape.mapped([&](const vf::Index& at) {
            double value = noisy(at);
            for (int axis = 0; axis < 3; ++axis)
                value -= w[axis] * (dual[axis](at) - dual[axis](at - along(axis)));
            return value;
        });
    }
    return in.mapped([&](const vf::Index& at) { return u(at + margin); }).values;
}

/// One input, with levels that suit its values.
struct Trial {
    vf::Volume input;
    vf::Border border;
    test::Schedule schedule;

    double fill() const { return border == vf::Border::constant ? 77 : 0; }
    Field field() const { return {test::values_of(input), input.extent(), border, fill()}; }
    double magnitude() const { return is_integer(input.type()) ? highest_value(input.type()) : 1000; }

    void check(const vf::Pipeline& step, const Values& exact, double tolerance) const {
        INFO(step.words()[0], " ", schedule.name, " ", to_string(input.extent()), " ",
             to_string(input.type()), " border ", static_cast<int>(border));
        const vf::Volume output = step(input, schedule.options);
        CHECK(output.type() == input.type());
        CHECK(test::largest_difference(test::values_of(output), exact) <=
              (is_integer(input.type()) ? 0.5 : 0) + tolerance * magnitude());
    }

    void check_bilateral() const {
        const double range = magnitude() / 2;
        check(vf::Bilateral{0.7_mm, range, border, fill()}, bilateral_of(field(), range), 1e-4);
    }
    void check_nlm() const {
        const double noise =
            magnitude() * (is_integer(input.type()) && lowest_value(input.type()) == 0 ? 0.22 : 0.45);
        check(vf::NonLocalMeans{noise, 1.7_mm, 1_vox, border, fill()},
              nlm_of(field(), noise, {1, 2, 0}, {1, 1, 1}), 1e-4);
    }
    void check_diffusion(vf::Diffusion::Conduction conduction = vf::Diffusion::Conduction::rational) const {
        const double contrast = magnitude() / 2;
        check(vf::Diffusion{contrast, 2, border, fill(), {}, conduction},
              diffusion_of(field(), contrast, 2, conduction == vf::Diffusion::Conduction::rational), 1e-5);
    }
    void check_tv() const {
        const double weight = magnitude() / 5;
        check(vf::TotalVariation{weight, 3, border, fill()}, tv_of(field(), weight, 3), 1e-4);
    }
};

vf::Volume random_input(const vf::Extent& extent, vf::PixelType type, test::Random& random) {
    return test::noise({extent, type, vf::Geometry::from_spacing(spacing)}, random);
}

/// Every border on every schedule: with the type that is given for each, or in a long run with all.
template <class Check>
void for_each_trial(const std::array<vf::PixelType, 3>& everyday, Check check) {
    test::Random random(1);
    for (std::size_t i = 0; i < test::schedules().size(); ++i) {
        for (const vf::PixelType type : test::native_types) {
            if (type != everyday.at(i) && !test::is_long()) continue;
            for (const vf::Border border : test::borders) {
                const vf::Extent extent = test::random_extent(random, {40, 18, 9}) + vf::Extent{1, 1, 1};
                check(Trial{random_input(extent, type, random), border, test::schedules()[i]});
            }
        }
    }
}

TEST_CASE("bilateral agrees with its definition") {
    for_each_trial({float32, uint8, int32}, [](const Trial& trial) { trial.check_bilateral(); });
}

TEST_CASE("nlm agrees with its definition") {
    for_each_trial({float32, int16, uint8}, [](const Trial& trial) { trial.check_nlm(); });
    test::Random random(2);
    const Field wide{
        test::values_of(random_input({9, 7, 8}, float32, random)), {9, 7, 8}, vf::Border::wrap, 0};
    const Trial trial{test::volume_of({wide.extent, float32}, wide.values), wide.border,
                      test::own_schedule()};
    trial.check(vf::NonLocalMeans{450, vf::vox(1, 2, 3), vf::vox(2, 0, 1), wide.border},
                nlm_of(wide, 450, {1, 2, 3}, {2, 0, 1}), 1e-4);
}

TEST_CASE("diffusion agrees with its definition") {
    for_each_trial({int16, float32, float32}, [](const Trial& trial) { trial.check_diffusion(); });
    test::Random random(3);
    Trial{random_input({20, 9, 7}, float32, random), vf::Border::nearest, test::own_schedule()}
        .check_diffusion(vf::Diffusion::Conduction::exponential);
}

TEST_CASE("tv agrees with its definition") {
    for_each_trial({float32, float32, float32}, [](const Trial& trial) {
        if (trial.schedule.name != "gpu" || test::is_long()) trial.check_tv();
    });
}

TEST_CASE("denoisers take volumes thinner than their reach, and wider than a tile") {
    test::Random random(4);
    for (const vf::Extent extent :
         {vf::Extent{1, 1, 1}, {2, 2, 2}, {10, 1, 1}, {1, 1, 7}, {9, 8, 1}, {300, 2, 2}}) {
        for (const vf::Border border : test::borders) {
            const Trial trial{random_input(extent, float32, random), border, test::own_schedule()};
            trial.check_bilateral();
            if (extent.x < 300 || border == vf::Border::wrap) trial.check_tv();
            // The others have a program for each set of axes.
            if (extent.y != 2 && !test::is_long()) continue;
            trial.check_nlm();
            trial.check_diffusion();
        }
    }
}

TEST_CASE("a NaN touches only its window, and is a wall to the iterative denoisers") {
    test::Random random(5);
    vf::Volume input = random_input({20, 12, 9}, float32, random);
    input.mutable_data<float>()[(4 * 12 + 6) * 20 + 10] = NAN;
    const Trial trial{input, vf::Border::nearest, test::own_schedule()};
    trial.check_bilateral();
    trial.check_diffusion();
    trial.check_tv();
    const Values means = test::values_of(vf::Pipeline(vf::NonLocalMeans{400})(input));
    CHECK(std::count_if(means.begin(), means.end(), [](double value) { return std::isnan(value); }) ==
          5 * 5 * 5);
}

TEST_CASE("denoisers give the same bits at any budget") {
    test::Random random(6);
    const vf::Volume input = test::noise({{37, 30, 21}, float32, {}, 2}, random);
    for (const test::Schedule& schedule : test::schedules()) {
        for (const vf::Border border : test::borders) {
            std::vector<vf::Pipeline> steps{vf::Diffusion{500, 7, border},
                                            vf::TotalVariation{200, 5, border}};
            if (schedule.name == "own" || test::is_long()) {
                steps.insert(steps.end(), {vf::Bilateral{1_vox, 500, border},
                                           vf::NonLocalMeans{450, 1_vox, 1_vox, border}});
            } else if (schedule.name == "gpu" || border != vf::Border::wrap) {
                continue;
            }
            for (const vf::Pipeline& step : steps) {
                INFO(step.words()[0], " ", schedule.name, " border ", static_cast<int>(border));
                const vf::Volume whole = step(input, schedule.options);
                const std::size_t least = test::least_budget(step, input, schedule.options);
                CHECK(test::same_bytes(test::run_within(least, step, input, schedule.options).output, whole));
                CHECK(test::same_bytes(
                    test::run_within(least + 400'000, step, input, schedule.options).output, whole));
            }
        }
    }
}

TEST_CASE("many iterations need no more memory than a few, and are cut only when memory is short") {
    test::Random random(7);
    const vf::Volume input = test::noise({{64, 64, 96}, float32}, random);
    const vf::RunOptions options = test::own_schedule().options;
    const vf::Pipeline many = vf::Diffusion{500, 40};
    CHECK(test::least_budget(many, input, options) ==
          test::least_budget(vf::Diffusion{500, 3}, input, options));

    const test::Streamed roomy = test::run_within(64 << 20, many, input, options);
    const test::Streamed tight = test::run_within(input.info().bytes() / 2, many, input, options);
    CHECK(roomy.passes == 1);
    CHECK(tight.passes > 2);
    CHECK(tight.most_bricks > 1);
    CHECK(test::same_bytes(tight.output, roomy.output));
}

TEST_CASE("a store's memory serves later passes") {
    test::Random random(8);
    vf::Pipeline chain;
    for (int i = 0; i < 8; ++i) chain = chain | vf::Diffusion{.iterations = 1};
    // Half of this holds five volumes, and each estimate of the noise stores one.
    vf::RunOptions options = test::own_schedule().options;
    const vf::Volume large = test::noise({{96, 96, 64}, float32}, random);
    const test::Streamed run = test::run_within(10 * large.info().bytes(), chain, large, options);
    CHECK(run.passes == 16);
    CHECK(run.scratch_files == 0);
}

TEST_CASE("the noise is estimated for each channel, beside a background and NaN, at any budget") {
    test::Random random(9);
    std::normal_distribution<double> normal;
    const vf::VolumeInfo info{{60, 50, 40}, float32, {}, 1, 2};
    Values values;
    for (const double noise : {5.0, 0.02}) {
        test::for_each_voxel(info.extent, [&](const vf::Index& at) {
            const double signal = 100 + 3 * static_cast<double>(at.y) + (at.z > 20 ? 500 : 0);
            values.push_back(at.x < 35 ? 0 : at.x == 50 ? NAN : signal + noise * normal(random));
        });
    }
    const vf::Volume input = test::volume_of(info, values);
    std::vector<vf::Report> reports;
    vf::RunOptions options = test::own_schedule().options;
    options.on_report = [&](const vf::Report& report) { reports.push_back(report); };
    const vf::Pipeline step = vf::Diffusion{};
    const vf::Volume whole = step(input, options);
    CHECK(test::same_bytes(
        test::run_within(test::least_budget(step, input, options), step, input, options).output, whole));

    REQUIRE(reports.size() == 2);
    CHECK(reports[0].rows == reports[1].rows);
    CHECK(reports[0].columns == std::vector<std::string>{"channel", "noise"});
    CHECK(std::abs(reports[0].rows[0][1] / 5 - 1) < 0.03);
    CHECK(std::abs(reports[0].rows[1][1] / 0.02 - 1) < 0.03);

    const vf::Volume repeated = vf::Pipeline(vf::Diffusion{.noise = reports[0].rows[1][1]})(input);
    const auto second_channel = [](const vf::Volume& volume) {
        return vf::Volume::view(volume.frame(1).data, {volume.extent(), float32}, volume.owner());
    };
    CHECK(test::same_bytes(second_channel(repeated), second_channel(whole)));
}

TEST_CASE("denoisers leave a constant as it is, and say that they found no noise") {
    for (const std::int64_t depth : {1, 2, 3}) {
        if (depth == 1 && !test::is_long()) continue;
        const vf::Volume sevens = test::filled({{32, 32, depth}, float32}, [](auto) { return 7; });
        for (const vf::Pipeline& step : std::vector<vf::Pipeline>{vf::Bilateral{40_vox}, vf::NonLocalMeans{},
                                                                  vf::Diffusion{}, vf::TotalVariation{}}) {
            std::string warning;
            const vf::RunOptions options{.on_warning = [&](const std::string& text) { warning = text; }};
            CHECK(test::same_bytes(step(sevens, options), sevens));
            CHECK(warning.find("no noise") != std::string::npos);
        }
    }
}

TEST_CASE("noise that lies among zeros is not taken for none") {
    test::Random random(10);
    const vf::Volume counts =
        test::filled({{20, 20, 20}, float32}, [&](auto) { return std::poisson_distribution(0.1)(random); });
    CHECK_REFUSED(vf::VolumeError, "give --noise", vf::Pipeline(vf::Diffusion{})(counts));
    const vf::Volume cube = test::filled(counts.info(), [](const vf::Index& at) {
        return std::min({at.x, at.y, at.z}) > 5;
    });
    CHECK(test::largest_difference(test::values_of(vf::Pipeline(vf::Diffusion{})(cube)),
                                   test::values_of(cube)) < 1e-30);
}

TEST_CASE("denoisers name wrong parameters") {
    const vf::Volume input({200, 200, 200}, uint8);
    const auto run = [&](const vf::Pipeline& step) { step(input); };
    CHECK_REFUSED(vf::ArgumentError, "--spacing", run(vf::Bilateral{1_mm}));
    CHECK_REFUSED(vf::ArgumentError, "limit", run(vf::Bilateral{50_vox}));
    CHECK_REFUSED(vf::ArgumentError, "limit", run(vf::Bilateral{1e9_vox}));
    CHECK_REFUSED(vf::ArgumentError, "range must be", run(vf::Bilateral{1_vox, -1}));
    CHECK_REFUSED(vf::ArgumentError, "not both", run(vf::Bilateral{.sigma = 1_vox, .range = 1, .noise = 1}));
    CHECK_REFUSED(vf::ArgumentError, "limit of 4", run(vf::NonLocalMeans{.patch = 5_vox}));
    CHECK_REFUSED(vf::ArgumentError, "no neighbour", run(vf::NonLocalMeans{.search = 0.5_vox}));
    CHECK_REFUSED(vf::ArgumentError, "iterations must be", run(vf::Diffusion{.iterations = 0}));
    CHECK_REFUSED(vf::ArgumentError, "cannot hold the fill",
                  run(vf::TotalVariation{1, 1, vf::Border::constant, -1}));
}

}  // namespace denoisers
