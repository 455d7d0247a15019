#include "volfilter/filters/motion.hpp"

#include <doctest/doctest.h>

#include <cmath>
#include <span>

#include "support/budgets.hpp"
#include "support/lowering.hpp"
#include "volfilter/extend/resample.hpp"

namespace motion_tests {

TEST_CASE("each time point is sampled by its own matrix, in any bricks") {
    test::Random random(1);
    const vf::Volume series = test::noise({{40, 36, 30}, vf::PixelType::float32, {}, 3, 2}, random);
    const std::vector<vf::Affine> matrices{vf::Geometry{}.affine,
                                           {{{1, 0, 0, -3.25}, {0, 1, 0, 2}, {0, 0, 1, 4.5}}},
                                           {{{0.99, 0.1, 0, 1}, {-0.1, 0.99, 0.05, 0}, {0, -0.05, 1, -2.2}}}};
    const auto sampling = [](const vf::frameworks::Resampling& how) {
        return vf::Pipeline(test::Lowering{[how](vf::Graph& graph, const vf::Node& input) {
            return vf::frameworks::resample(graph, input, how, input->info);
        }});
    };
    for (const vf::Border border : {vf::Border::constant, vf::Border::nearest}) {
        const vf::Pipeline together = sampling({.to_input = {}, .border = border, .by_time = matrices});
        const test::Values found = test::values_of(together(series));
        const auto voxels = static_cast<std::size_t>(voxel_count(series.extent()));
        for (std::size_t time = 0; time < matrices.size(); ++time) {
            const test::Values alone =
                test::values_of(sampling({.to_input = matrices[time], .border = border})(series));
            for (const std::size_t frame : {time, time + 3})
                CHECK(std::ranges::equal(std::span(found).subspan(frame * voxels, voxels),
                                         std::span(alone).subspan(frame * voxels, voxels)));
        }
        CHECK(test::is_same_in_bricks(together, series, {}));
    }
    CHECK_REFUSED(vf::ArgumentError, "need as many matrices",
                  sampling({.to_input = {}, .by_time = {matrices[0]}})(series));
}

TEST_CASE("motion is found in an array that has no spacing, and reported") {
    test::Values values;
    for (const double shift : {0.0, 1.3, -2.6}) {
        test::for_each_voxel({64, 56, 1}, [&](const vf::Index& at) {
            const double x = static_cast<double>(at.x) - shift;
            const auto y = static_cast<double>(at.y);
            values.push_back(std::sin(x * x / 150 + y / 5) + std::cos(y * y / 120 - x / 7));
        });
    }
    const vf::Volume series = test::volume_of({{64, 56, 1}, vf::PixelType::float32, {}, 3}, values);
    const std::vector<vf::Report> reports = vf::Pipeline(vf::MotionCorrect{1}).measure(series);
    REQUIRE(reports.size() == 1);
    REQUIRE(reports[0].rows.size() == 3);
    CHECK(reports[0].columns[1] == "shift_x");
    CHECK(std::abs(reports[0].rows[0][1] + 1.3) < 0.01);
    CHECK(reports[0].rows[1][1] == 0);
    CHECK(std::abs(reports[0].rows[2][1] + 3.9) < 0.01);
    CHECK_REFUSED(
        vf::ArgumentError, "--model translation",
        vf::Pipeline(vf::MotionCorrect{})(
            vf::Volume({{8, 8, 8}, vf::PixelType::float32, {}, 2, 3}).with_content(vf::Content::vectors)));
}

}  // namespace motion_tests
