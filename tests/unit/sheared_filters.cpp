#include <doctest/doctest.h>

#include <algorithm>
#include <cmath>

#include "support/budgets.hpp"

namespace sheared_filters {

using namespace vf::literals;
using enum vf::PixelType;
using test::Values;
using Point = vf::Vec3<double>;

/// A gantry tilted by 18.5 degrees, with thick slices and with thin ones; and a grid whose axes all lean.
const vf::Geometry thick =
    vf::Geometry::from_affine({{{-0.4883, 0, 0, 0}, {0, -0.463, 0, 0}, {0, -0.1549, 4.3218, 0}}});
const vf::Geometry thin =
    vf::Geometry::from_affine({{{-0.9, 0, 0, 0}, {0, -0.57, 0, 0}, {0, -0.19, 0.7, 0}}});
const vf::Geometry askew =
    vf::Geometry::from_affine({{{0.7, 0.2, -0.3, 0}, {0.1, 1, 0.4, 0}, {0, 0.15, 1.3, 0}}});

Point in_world(const vf::Geometry& grid, const vf::Index& offset) {
    Point point;
    for (int row = 0; row < 3; ++row) {
        for (int axis = 0; axis < 3; ++axis)
            point[row] += grid.affine[row][axis] * static_cast<double>(offset[axis]);
    }
    return point;
}

double dot(const Point& a, const Point& b) {
    return a.x * b.x + a.y * b.y + a.z * b.z;
}

/// A function of the place in the world, whose origin is the middle voxel.
vf::Volume sampled(const vf::Geometry& grid, const vf::Extent& extent,
                   const std::function<double(const Point&)>& value) {
    const vf::Index middle{extent.x / 2, extent.y / 2, extent.z / 2};
    return test::filled({extent, float32, grid},
                        [&](const vf::Index& at) { return value(in_world(grid, at - middle)); });
}

double in_middle(const vf::Pipeline& filter, const vf::Volume& input) {
    const vf::Extent extent = input.extent();
    return test::values_of(
        filter(input, {.region = vf::Region{{extent.x / 2, extent.y / 2, extent.z / 2}, {1, 1, 1}}}))[0];
}

/// The Gaussian of the distance in the world, out to `radius` sigmas.
struct Bell {
    Bell(const vf::Geometry& grid, double sigma, double radius = 6) {
        const Point most = vf::mm(1.3 * radius * sigma).in_voxels(grid);
        const vf::Extent reach{std::llround(most.x), std::llround(most.y), std::llround(most.z)};
        test::for_each_voxel(reach + reach + vf::Extent{1, 1, 1}, [&](const vf::Index& corner) {
            const Point point = in_world(grid, corner - reach);
            const double squared = dot(point, point) / (sigma * sigma);
            if (squared <= radius * radius) taps.push_back({corner - reach, point, std::exp(-squared / 2)});
        });
    }

    /// The weighted mean of `term(neighbour's value, its offset in the world)`.
    template <class Term>
    double mean_at(const Values& values, const vf::Extent& extent, const vf::Index& at, vf::Border border,
                   double fill, Term term) const {
        double sum = 0;
        double total = 0;
        for (const Tap& tap : taps) {
            sum += tap.weight * term(test::beyond(values, extent, at + tap.offset, border, fill), tap.point);
            total += tap.weight;
        }
        return sum / total;
    }

    struct Tap {
        vf::Index offset;
        Point point;
        double weight;
    };
    std::vector<Tap> taps;
};

std::vector<vf::Index> probes(const vf::Extent& extent) {
    return {{0, 0, 0},
            {extent.x - 1, extent.y - 1, 0},
            {2, 1, extent.z - 1},
            {extent.x / 2, extent.y / 2, extent.z / 2}};
}

TEST_CASE("on a sheared grid, ramps and parabolas have their derivatives in the world") {
    for (const vf::Geometry& grid : {thick, askew}) {
        const auto along = [](const Point& p) { return dot(p, {2.0 / 7, 3.0 / 7, -6.0 / 7}); };
        const vf::Extent extent{47, 61, 27};
        const vf::Volume ramp = sampled(grid, extent, along);
        const vf::Volume bowl = sampled(grid, extent, [&](const Point& p) { return std::pow(along(p), 2); });
        for (const vf::Length sigma : {0_vox, 1_vox, vf::vox(4.5, 1, 1), 0.01_mm, 0.5_mm, 2_mm}) {
            INFO(to_string(sigma), " ", grid.spacing().z);
            CHECK(std::abs(in_middle(vf::Gradient{sigma}, ramp) - 1) < 1e-4);
            CHECK(std::abs(in_middle(vf::Laplacian{sigma}, bowl) - 2) < 1e-3);
        }
        CHECK(std::abs(in_middle(vf::Sobel{}, ramp) - 32) < 1e-3);
        CHECK(std::abs(in_middle(vf::Gradient{1_mm, vf::Unit::um}, ramp) - 1e-3) < 1e-7);
        const vf::Volume by_index =
            test::filled(ramp.info(), [](const vf::Index& at) { return 3 * at.y + 4 * at.z; });
        for (const vf::Length sigma : {0_vox, 1_mm})
            CHECK(std::abs(in_middle(vf::Gradient{sigma, vf::Unit::vox}, by_index) - 5) < 1e-3);
    }
    // Within one slice, and within one plane across the slices.
    const vf::Volume height = sampled(thick, {9, 31, 9}, [](const Point& p) { return p.z; });
    CHECK(std::abs(in_middle(vf::Gradient{vf::mm(1, 1, 0)}, height) - 0.1549 / std::hypot(0.463, 0.1549)) <
          1e-4);
    CHECK(std::abs(in_middle(vf::Gradient{vf::mm(0, 1, 1)}, height) - 1) < 1e-4);
}

TEST_CASE("on a sheared grid, a Gaussian is round in the world, up to the border") {
    test::Random random(1);
    for (const auto& pair :
         {std::pair{thick, 0.4}, {thick, 2.0}, {thin, 1.0}, {thin, 2.5}, {askew, 0.8}, {askew, 2.8}}) {
        const double sigma = pair.second;
        const Bell bell(pair.first, sigma);
        const vf::Volume input = test::noise({{12, 21, 7}, float32, pair.first}, random);
        const Values values = test::values_of(input);
        for (const test::Schedule& schedule : test::schedules()) {
            for (const vf::Border border : test::borders) {
                INFO(schedule.name, " sigma ", sigma, " border ", static_cast<int>(border));
                const double fill = border == vf::Border::constant ? 777 : 0;
                const vf::Pipeline filter = vf::Gaussian{vf::mm(sigma), border, fill};
                const vf::Volume output = filter(input, schedule.options);
                for (const vf::Index& at : probes(input.extent())) {
                    const double exact = bell.mean_at(values, input.extent(), at, border, fill,
                                                      [](double v, const Point&) { return v; });
                    CHECK(std::abs(test::value_at(output, at) - exact) < 0.2);
                }
                if (sigma == 2) CHECK(test::is_same_in_bricks(filter, input, schedule.options));
            }
        }
    }
}

TEST_CASE("on a sheared grid, all weights of a Gaussian are near the sampled ones") {
    for (const auto& pair : {std::pair{thick, 1.5}, {thin, 1.8}, {askew, 2.2}}) {
        const double sigma = pair.second;
        const vf::Extent extent{33, 41, 29};
        Values exact = test::values_of(sampled(
            pair.first, extent, [&](const Point& p) { return std::exp(-dot(p, p) / (2 * sigma * sigma)); }));
        double total = 0;
        for (const double weight : exact) total += weight;
        const vf::Volume spot = sampled(pair.first, extent, [](const Point& p) { return dot(p, p) == 0; });
        const Values found = test::values_of(vf::Pipeline(vf::Gaussian{vf::mm(sigma)})(spot));
        double error = 0;
        for (std::size_t i = 0; i < exact.size(); ++i) error += std::abs(found[i] - exact[i] / total);
        CHECK(error < 5e-4);
    }
}

TEST_CASE("on a sheared grid, unsharp, dog and the derivatives take that Gaussian") {
    test::Random random(2);
    for (const auto& pair : {std::pair{thin, 1.0}, {thin, 2.0}, {askew, 1.6}}) {
        const double sigma = pair.second;
        const Bell bell(pair.first, sigma);
        const vf::Volume input = test::noise({{12, 21, 9}, float32, pair.first}, random);
        const Values values = test::values_of(input);
        for (const vf::Border border : {vf::Border::nearest, vf::Border::constant}) {
            const double fill = border == vf::Border::constant ? 777 : 0;
            const vf::Length length = vf::mm(sigma);
            const vf::Volume sharp = vf::Pipeline(vf::Unsharp{length, 1, border, fill})(input);
            const vf::Volume dog = vf::Pipeline(vf::Dog{0_mm, length, border, fill})(input);
            const vf::Volume slope = vf::Pipeline(vf::Gradient{length, {}, border, fill})(input);
            const vf::Volume curve = vf::Pipeline(vf::Laplacian{length, {}, border, fill})(input);
            for (const vf::Index& at : probes(input.extent())) {
                INFO("sigma ", sigma, " border ", static_cast<int>(border), " at ", to_string(at));
                const auto mean = [&](auto factor) {
                    return bell.mean_at(values, input.extent(), at, border, fill,
                                        [&](double v, const Point& p) { return v * factor(p); });
                };
                const double own = test::value_at(input, at);
                const double detail = own - mean([](const Point&) { return 1; });
                CHECK(std::abs(test::value_at(dog, at) - detail) < 0.2);
                CHECK(std::abs(test::value_at(sharp, at) - own - detail) < 0.2);
                Point gradient;
                for (int axis = 0; axis < 3; ++axis)
                    gradient[axis] = mean([&](const Point& p) { return p[axis] / sigma; });
                CHECK(std::abs(test::value_at(slope, at) * sigma - std::sqrt(dot(gradient, gradient))) < 1);
                CHECK(std::abs(test::value_at(curve, at) * sigma * sigma -
                               mean([&](const Point& p) { return dot(p, p) / (sigma * sigma) - 3; })) < 2);
            }
        }
    }
}

TEST_CASE("on a sheared grid, vesselness has the eigenvalues of the world") {
    for (const vf::Geometry& grid : {thick, askew}) {
        // Curvatures of -10, -6 and 2, along directions that are none of the grid's.
        const vf::Volume saddle = sampled(grid, {25, 37, 15}, [](const Point& p) {
            return (-5 * std::pow(dot(p, {2, 3, 6}), 2) - 3 * std::pow(dot(p, {3, -6, 2}), 2) +
                    std::pow(dot(p, {6, 2, -3}), 2)) /
                   49;
        });
        const double squared = 1.2 * 1.2;
        for (const test::Schedule& schedule : test::schedules()) {
            const vf::Pipeline sato = vf::Vesselness{{1.2_mm}, vf::Vesselness::Method::sato};
            CHECK(test::value_at(sato(saddle, schedule.options), {12, 18, 7}) ==
                  doctest::Approx(6 * squared * std::exp(-1.0 / 72)).epsilon(1e-3));
        }
        const double frangi =
            (1 - std::exp(-0.72)) * std::exp(-2.0 / 15) * (1 - std::exp(-140 * squared * squared / 200));
        CHECK(std::abs(in_middle(vf::Vesselness{.sigmas = {1.2_mm}, .gamma = 10}, saddle) - frangi) < 1e-3);
    }
    const vf::Volume flat = sampled(thin, {9, 9, 9}, [](const Point&) { return 201; });
    CHECK(std::ranges::max(test::values_of(vf::Pipeline(vf::Vesselness{{1_mm, 9_mm}})(flat))) < 1e-3);
    test::Random random(3);
    CHECK(test::is_same_in_bricks(vf::Vesselness{{1.3_mm}},
                                  test::noise({{40, 50, 12}, float32, thick}, random), {}));
}

TEST_CASE("on a sheared grid, bilateral weighs by distance in the world") {
    test::Random random(4);
    const vf::Volume input = test::noise({{12, 21, 7}, float32, thin}, random);
    const Values values = test::values_of(input);
    const vf::Bilateral filter{0.9_mm, 500};
    const vf::Volume output = vf::Pipeline(filter)(input);
    const Bell bell(thin, 0.9, std::sqrt(3) * filter.truncate);
    for (const vf::Index& at : probes(input.extent())) {
        const auto weight = [&](double v) {
            return std::exp(-std::pow((v - test::value_at(input, at)) / 500, 2) / 2);
        };
        const auto mean = [&](auto term) {
            return bell.mean_at(values, input.extent(), at, filter.border, 0, term);
        };
        const double exact = mean([&](double v, const Point&) { return v * weight(v); }) /
                             mean([&](double v, const Point&) { return weight(v); });
        CHECK(std::abs(test::value_at(output, at) - exact) < 0.1);
    }
}

TEST_CASE(
    "on a sheared grid, boxes and lengths in voxels follow the index axes, and what has no round meaning is "
    "refused") {
    test::Random random(5);
    const vf::Volume input = test::noise({{12, 21, 7}, float32, thin}, random);
    const vf::Volume upright = input.with_geometry(vf::Geometry::from_spacing(thin.spacing()));
    for (const vf::Pipeline& step : std::vector<vf::Pipeline>{
             vf::Gaussian{1_vox}, vf::Gaussian{vf::mm(1, 2, 0)}, vf::Mean{2_mm}, vf::Variance{2_mm}})
        CHECK(test::same_bytes(step(input), step(upright)));
    for (const vf::Pipeline& step :
         std::vector<vf::Pipeline>{vf::Gaussian{vf::mm(1, 1, 2)}, vf::Gaussian{500_mm},
                                   vf::Gradient{vf::mm(1, 1, 2)}, vf::Distance{}})
        CHECK_REFUSED(vf::ArgumentError, "'resample --orthogonal'", step(input));
    const vf::Volume psf = test::noise({{3, 3, 3}, uint8, upright.geometry()}, random);
    CHECK_REFUSED(vf::VolumeError, "sheared; resample", vf::Pipeline(vf::Deconvolve{psf})(input));
}

}  // namespace sheared_filters
