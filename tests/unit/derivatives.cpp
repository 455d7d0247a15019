#include <doctest/doctest.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "support/budgets.hpp"
#include "support/small_groups.hpp"

namespace derivatives {

using namespace vf::literals;
using enum vf::PixelType;
using Orders = vf::Vec3<int>;

/// The weights that fit a parabola by least squares under the Gaussian, and give its derivative.
test::Values weights_of(double sigma, int order) {
    test::Values weights = test::gaussian_weights(sigma);
    if (order == 0) return weights;
    if (weights.size() == 1) weights = {1, 1, 1};
    const auto offset = [&](std::size_t i) {
        return static_cast<double>(i) - static_cast<double>(weights.size() - 1) / 2;
    };
    std::array<double, 5> moments{};
    for (std::size_t i = 0; i < weights.size(); ++i) {
        for (int power = 0; power < 5; ++power) moments[power] += weights[i] * std::pow(offset(i), power);
    }
    const double determinant = moments[0] * moments[4] - moments[2] * moments[2];
    for (std::size_t i = 0; i < weights.size(); ++i) {
        weights[i] *= order == 1 ? offset(i) / moments[2]
                                 : 2 * (moments[0] * offset(i) * offset(i) - moments[2]) / determinant;
    }
    return weights;
}

test::Values derivative_of(const vf::Volume& input, const vf::Vec3<double>& sigma, const Orders& orders,
                           vf::Border border, double fill) {
    test::Values values = test::values_of(input);
    for (int axis = 0; axis < 3; ++axis) {
        values = test::correlated(values, input.extent(), axis, weights_of(sigma[axis], orders[axis]), border,
                                  fill);
        if (orders[axis] > 0) fill = 0;  // the derivative of what lies outside
    }
    return values;
}

TEST_CASE("gradient and laplacian, per millimetre") {
    test::Random random(1);
    const vf::Vec3<double> spacing{1, 1.5, 2.5};
    for (const auto& pair : test::sample_of({uint8, uint32, float32}, int16, float32)) {
        const test::Schedule schedule = test::with_few_programs(pair.first);
        const vf::PixelType type = pair.second;
        for (int round = 0; round < 10; ++round) {
            const double sigma = std::array{0.2, 0.7, 1.3, 2.9, 7.0}[round / 2];
            if (schedule.name == "texture" && !test::is_long() && round % 4 < 2 && round < 8) continue;
            const vf::Border border = test::borders[round % 5];
            const double fill = border == vf::Border::constant ? 77 : 0;
            const vf::Extent extent =
                test::random_extent(random, round == 3 ? vf::Extent{3, 3, 3} : vf::Extent{140, 40, 9});
            const vf::Volume input = test::noise({extent, type, vf::Geometry::from_spacing(spacing)}, random);
            const int order = 1 + round % 2;
            test::Values expected(voxel_count(extent));
            for (int axis = 0; axis < 3; ++axis) {
                Orders orders;
                orders[axis] = order;
                const test::Values own =
                    derivative_of(input, vf::mm(sigma).in_voxels(input.geometry()), orders, border, fill);
                for (std::size_t i = 0; i < own.size(); ++i) {
                    const double value = own[i] / std::pow(spacing[axis], order);
                    expected[i] = order == 1 ? std::hypot(expected[i], value) : expected[i] + value;
                }
            }
            const vf::Pipeline filter = order == 1
                                            ? vf::Pipeline(vf::Gradient{vf::mm(sigma), {}, border, fill})
                                            : vf::Laplacian{vf::mm(sigma), {}, border, fill};
            INFO(schedule.name, " ", to_string(extent), " ", to_string(type), " round ", round);
            CHECK(test::largest_difference(test::values_of(filter(input, schedule.options)), expected) <=
                  1e-5 * (is_integer(type) ? highest_value(type) : 1000));
            if (round % 3 == 0) CHECK(test::is_same_in_bricks(filter, input, schedule.options));
        }
    }
}

TEST_CASE("constants, ramps and parabolas have their exact derivatives") {
    const auto at_centre = [](const vf::Pipeline& filter, double square, double slope) {
        const auto value = [&](const vf::Index& at) {
            return 1000 + slope * static_cast<double>(at.y) + square * std::pow(at.z - 10, 2);
        };
        return test::value_at(filter(test::filled({{21, 21, 21}, float32}, value)), {10, 10, 10});
    };
    for (const double sigma : {0.0, 0.3, 0.5, 2.0}) {
        INFO(sigma);
        CHECK(std::abs(at_centre(vf::Gradient{vf::vox(sigma)}, 0, 0)) < 1e-3);
        CHECK(std::abs(at_centre(vf::Gradient{vf::vox(sigma)}, 2, -3) - 3) < 1e-3);
        CHECK(std::abs(at_centre(vf::Laplacian{vf::vox(sigma)}, 0, 0)) < 1e-3);
        CHECK(std::abs(at_centre(vf::Laplacian{vf::vox(sigma)}, 2, -3) - 4) < 1e-3);
        CHECK(std::abs(at_centre(vf::Laplacian{vf::vox(sigma)}, 0, -3)) < 1e-3);
        const vf::Volume bowl = test::filled(
            {{21, 21, 25}, float32}, [](const vf::Index& at) { return 1000 + 2 * std::pow(at.z - 10, 2); });
        CHECK(std::abs(test::value_at(vf::Pipeline(vf::Gradient{vf::vox(sigma)})(bowl), {10, 10, 12}) - 8) <
              1e-3);
    }
    CHECK(at_centre(vf::Sobel{}, 0, 3) == 96);
    CHECK(at_centre(vf::Sobel{true}, 0, 3) == 3);
    CHECK(std::abs(at_centre(vf::Laplacian{vf::vox(1, 1, 0)}, 2, 0)) < 1e-3);
}

TEST_CASE("an image is filtered in its plane, whichever axis it lacks") {
    for (int lacking = 0; lacking < 3; ++lacking) {
        vf::Extent extent{11, 11, 11};
        vf::Index middle{5, 5, 5};
        extent[lacking] = 1;
        middle[lacking] = 0;
        const vf::Volume ramp =
            test::filled({extent, float32}, [&](const vf::Index& at) { return 95 + at[(lacking + 1) % 3]; });
        CHECK(test::value_at(vf::Pipeline(vf::Sobel{false, {}, vf::Border::constant})(ramp), middle) == 8);
        for (const vf::Border border : {vf::Border::nearest, vf::Border::mirror}) {
            const std::vector<std::pair<vf::Pipeline, double>> cases{
                {vf::Sobel{false, {}, border}, 8},     {vf::Sobel{true, {}, border}, 1},
                {vf::Gradient{1_vox, {}, border}, 1},  {vf::Laplacian{{}, {}, border}, 0},
                {vf::Gaussian{1_vox, border}, 100},    {vf::Unsharp{1_vox, 1, border}, 100},
                {vf::Dog{0.5_vox, 1_vox, border}, 0},  {vf::Mean{1_vox, border}, 100},
                {vf::Variance{1_vox, border}, 2.0 / 3}};
            for (const auto& one : cases) {
                INFO(one.first.words()[0], " without axis ", lacking, " border ", static_cast<int>(border));
                CHECK(std::abs(test::value_at(one.first(ramp), middle) - one.second) < 1e-4);
            }
        }
    }
    const vf::Volume line = test::volume_of({{3, 1, 1}, float32}, {1, 2, 3});
    CHECK(test::values_of(vf::Pipeline(vf::Sobel{})(line))[1] == 2);
}

TEST_CASE("the unit of a derivative") {
    const vf::Volume ramp = test::filled({{9, 3, 3}, uint8}, [](const vf::Index& at) { return 6 * at.x; });
    const vf::Volume placed = ramp.with_geometry(vf::Geometry::from_spacing({0.002, 1, 1}));
    const auto slope = [](const vf::Volume& volume, std::optional<vf::Unit> unit) {
        return test::value_at(vf::Pipeline(vf::Gradient{{}, unit})(volume), {4, 1, 1});
    };
    CHECK(slope(ramp, {}) == 6);
    CHECK(slope(placed, {}) == 3000);
    CHECK(slope(placed, vf::Unit::um) == 3);
    CHECK(slope(placed, vf::Unit::vox) == 6);
    CHECK_REFUSED(vf::ArgumentError, "--spacing", slope(ramp, vf::Unit::mm));
}

TEST_CASE("the Laplacian of an unsigned blob is negative") {
    const vf::Volume blob = test::filled({{128, 128, 128}, uint32}, [](const vf::Index& at) {
        const vf::Index d = at - vf::Index{64, 64, 64};
        return std::rint(1000 * std::exp(static_cast<double>(d.x * d.x + d.y * d.y + d.z * d.z) / -200));
    });
    const vf::Volume centre =
        vf::Pipeline(vf::Laplacian{10_vox})(blob, {.region = vf::Region{{64, 64, 64}, {1, 1, 1}}});
    CHECK(centre.data<float>()[0] == doctest::Approx(-5.3).epsilon(0.01));
}

TEST_CASE("a difference of Gaussians") {
    test::Random random(2);
    const vf::Volume input = test::noise({{37, 20, 9}, uint8}, random);
    test::Values expected = test::gaussian_of(input, {1, 1, 1}, vf::Border::wrap);
    const test::Values wider = test::gaussian_of(input, {2, 2, 0}, vf::Border::wrap);
    std::transform(expected.begin(), expected.end(), wider.begin(), expected.begin(), std::minus());
    const vf::Pipeline dog = vf::Dog{1_vox, vf::vox(2, 2, 0), vf::Border::wrap};
    CHECK(test::largest_difference(test::values_of(dog(input)), expected) <= 255e-5);
}

using Matrix = std::array<std::array<double, 3>, 3>;

/// By Jacobi's rotations, in rising order.
std::array<double, 3> eigenvalues(Matrix m) {
    for (int turn = 0; turn < 18; ++turn) {
        const int p = turn % 3;
        const int q = (p + 1) % 3;
        const double angle = m[p][q] == 0 ? 0 : std::atan(2 * m[p][q] / (m[q][q] - m[p][p])) / 2;
        const auto rotate = [c = std::cos(angle), s = std::sin(angle)](double& a, double& b) {
            std::tie(a, b) = std::pair(c * a - s * b, s * a + c * b);
        };
        for (int k = 0; k < 3; ++k) rotate(m[k][p], m[k][q]);
        for (int k = 0; k < 3; ++k) rotate(m[p][k], m[q][k]);
    }
    std::array values{m[0][0], m[1][1], m[2][2]};
    std::sort(values.begin(), values.end());
    return values;
}

double bell(double value, double width) {
    return std::exp(-value * value / (2 * width * width));
}

/// NaN near the edge at which the measure jumps to 0.
double frangi(std::array<double, 3> l, double gamma) {
    std::ranges::sort(l, {}, [](double value) { return std::abs(value); });
    if (std::abs(l[0] + l[1]) < 2e-3 * std::abs(l[2])) return NAN;
    if (l[1] >= 0 || l[2] >= 0) return 0;
    return (1 - bell(l[1] / l[2], 0.5)) * bell(l[0] / std::sqrt(l[1] * l[2]), 0.5) *
           (1 - bell(std::hypot(l[0], l[1], l[2]), gamma));
}

double sato(const std::array<double, 3>& l) {
    return l[1] >= 0 ? 0 : -l[1] * bell(l[2] / l[1], l[2] <= 0 ? 0.5 : 2);
}

TEST_CASE("vesselness is the best over its scales") {
    test::Random random(3);
    for (const auto& pair : test::sample_of({uint8}, uint8, float32)) {
        const test::Schedule schedule = test::with_few_programs(pair.first);
        const vf::PixelType type = pair.second;
        const vf::Volume input = test::noise({{70, 19, 11}, type}, random);
        std::vector<std::array<double, 3>> spectra;  // of each scale in turn
        for (const double sigma : {1.0, 1.7}) {
            std::vector<Matrix> hessians(voxel_count(input.extent()));
            for (int entry = 0; entry < 9; ++entry) {
                Orders orders;
                ++orders[entry / 3];
                ++orders[entry % 3];
                const test::Values own =
                    derivative_of(input, {sigma, sigma, sigma}, orders, vf::Border::nearest, 0);
                for (std::size_t i = 0; i < own.size(); ++i)
                    hessians[i][entry / 3][entry % 3] = sigma * sigma * own[i];
            }
            std::transform(hessians.begin(), hessians.end(), std::back_inserter(spectra), eigenvalues);
        }
        double norm = 0;
        for (const auto& l : spectra) norm = std::max(norm, std::hypot(l[0], l[1], l[2]));

        vf::RunOptions options = schedule.options;
        double gamma = 0;
        options.on_report = [&](const vf::Report& report) { gamma = report.rows[0][0]; };
        const vf::Pipeline filter = vf::Vesselness{{1_vox, 1.7_vox}};
        const test::Values bright = test::values_of(filter(input, options));
        const test::Values dark = test::values_of(vf::Pipeline(
            vf::Vesselness{{1_vox, 1.7_vox}, vf::Vesselness::Method::sato, true})(input, options));
        INFO(schedule.name, " ", to_string(type));
        CHECK(gamma == doctest::Approx(norm / 2).epsilon(1e-4));
        double frangi_error = 0;
        double sato_error = 0;
        std::size_t undecided = 0;
        for (std::size_t i = 0; i < bright.size(); ++i) {
            const auto [a, b] = std::pair(spectra[i], spectra[i + bright.size()]);
            sato_error = std::max(sato_error, std::abs(dark[i] - std::max(sato({-a[2], -a[1], -a[0]}),
                                                                          sato({-b[2], -b[1], -b[0]}))));
            const auto [first, second] = std::pair(frangi(a, norm / 2), frangi(b, norm / 2));
            if (std::isnan(first + second)) {
                ++undecided;
            } else {
                frangi_error = std::max(frangi_error, std::abs(bright[i] - std::max(first, second)));
            }
        }
        CHECK(std::isfinite(std::inner_product(bright.begin(), bright.end(), dark.begin(), 0.0)));
        CHECK(frangi_error <= 0.002);
        CHECK(sato_error <= 0.002 * norm);
        CHECK(undecided < bright.size() / 50);
        CHECK(test::is_same_in_bricks(filter, input, schedule.options));
    }
}

TEST_CASE("a constant holds no vessels") {
    const vf::Volume flat = test::filled({{20, 20, 20}, uint8}, [](const vf::Index&) { return 201; });
    CHECK(std::ranges::max(test::values_of(vf::Pipeline(vf::Vesselness{{1_vox, 2_vox}})(flat))) < 1e-3);
}

TEST_CASE("in one slice, a line is a vessel and a spot is hardly one") {
    const vf::Volume slice = test::filled({{64, 32, 1}, uint8}, [](const vf::Index& at) {
        return 200 * (bell(static_cast<double>(at.x - 16), 2) + bell(std::hypot(at.x - 48, at.y - 16), 2));
    });
    const vf::Volume found = vf::Pipeline(vf::Vesselness{{2_vox}})(slice);
    CHECK(test::value_at(found, {16, 16, 0}) > 0.8);
    CHECK(test::value_at(found, {48, 16, 0}) < 0.15);
}

}  // namespace derivatives
