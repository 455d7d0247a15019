#include <doctest/doctest.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "support/volumes.hpp"

using enum vf::PixelType;
using test::Values;

namespace {

vf::Volume row(vf::PixelType type, const Values& values) {
    return test::volume_of({{std::ssize(values), 1, 1}, type}, values);
}

/// The result, and what the run said.
struct Outcome {
    Values values;
    std::string warnings;
    std::vector<Values> reported;

    Outcome(const vf::Pipeline& pipeline, const vf::Volume& input, const vf::RunOptions& given = {}) {
        vf::RunOptions options = given;
        options.on_warning = [&](const std::string& warning) { warnings += warning; };
        options.on_report = [&](const vf::Report& report) { reported = report.rows; };
        values = test::values_of(pipeline(input, options));
    }
};

/// The level that best parts integers, by trying each.
double otsu_of(const Values& values) {
    double best = 0;
    double best_variance = -1;
    for (const double level : std::set<double>(values.begin(), values.end())) {
        std::array<double, 2> count{};
        std::array<double, 2> sum{};
        for (const double value : values) {
            count.at(value > level) += 1;
            sum.at(value > level) += value;
        }
        const double variance = count[0] * count[1] * std::pow(sum[0] / count[0] - sum[1] / count[1], 2);
        if (variance > best_variance) std::tie(best, best_variance) = std::pair(level, variance);
    }
    return best;
}

}  // namespace

TEST_CASE("cast rounds to nearest, saturates and says so") {
    const vf::Volume input = row(float32, {-3, -0.5, 0.5, 1.5, 2.5, 254.6, 300, HUGE_VAL, NAN});
    for (const test::Schedule& schedule : test::pointer_schedules()) {
        const Outcome bytes(vf::Cast{uint8}, input, schedule.options);
        CHECK(bytes.values == Values{0, 0, 0, 2, 2, 255, 255, 255, 0});
        CHECK(bytes.warnings.find("saturated") != std::string::npos);
        CHECK(bytes.warnings.find("NaN") != std::string::npos);
        CHECK(Outcome(vf::Cast{uint8}, row(float32, {-0.5, 255.4}), schedule.options).warnings.empty());
    }
    CHECK(Outcome(vf::Cast{int32}, row(float32, {-3e9, 3e9, NAN, -7.5})).values ==
          Values{-0x1p31, 0x1p31 - 1, 0, -8});
    CHECK(Outcome(vf::Cast{int32}, row(uint32, {0x1p32 - 1, 0x1p24 + 1})).values ==
          Values{0x1p31 - 1, 0x1p24 + 1});
}

TEST_CASE("cast between every pair of types" * doctest::skip(!test::is_long())) {
    test::Random random(1);
    for (const vf::PixelType from : test::native_types) {
        const vf::Volume input = test::noise({{131, 5, 3}, from}, random);
        for (const vf::PixelType to : test::native_types) {
            Values expected = test::values_of(input);
            for (double& value : expected) {
                value = is_integer(to) ? std::clamp(std::rint(value), lowest_value(to), highest_value(to))
                                       : static_cast<float>(value);
            }
            CHECK(Outcome(vf::Cast{to}, input).values == expected);
        }
    }
}

TEST_CASE("subtract gives float32, rounded once") {
    for (const test::Schedule& schedule : test::pointer_schedules()) {
        CHECK(Outcome(vf::Subtract{row(uint8, {5, 1})}, row(uint8, {3, 255}), schedule.options).values ==
              Values{-2, 254});
    }
    CHECK(Outcome(vf::Subtract{row(uint32, {4e9})}, row(uint32, {4e9 + 1})).values == Values{1});
    CHECK(Outcome(vf::Subtract{4e9 + 0.5}, row(uint32, {4e9 + 1})).values == Values{0.5});
}

TEST_CASE("a second volume must lie on the same grid") {
    const auto at = [](double origin) {
        return row(uint8, {1, 2})
            .with_geometry(vf::Geometry::from_affine({{{1, 0, 0, origin}, {0, 1, 0, 0}, {0, 0, 1, 0}}}));
    };
    CHECK(Outcome(vf::Subtract{at(1e-5)}, at(0)).values == Values{0, 0});
    CHECK(Outcome(vf::Add{at(1e-5)}, at(0)).values == Values{2, 4});
    CHECK_REFUSED(vf::Error,
                  "2x1x1, spacing 1x1x1mm, RAS, origin (3, 0, 0) against "
                  "2x1x1, spacing 1x1x1mm, RAS, origin (0, 0, 0)",
                  Outcome(vf::Add{at(3)}, at(0)));
    CHECK_REFUSED(vf::Error, "3x1x1", Outcome(vf::Subtract{row(uint8, {1, 2, 3})}, at(0)));
}

TEST_CASE("one frame serves every time point and channel") {
    const vf::Volume series = test::volume_of({{2, 1, 1}, uint8, {}, 2, 2}, {1, 2, 3, 4, 5, 6, 7, 8});
    CHECK(Outcome(vf::Subtract{row(uint8, {1, 2})}, series).values == Values{0, 0, 2, 2, 4, 4, 6, 6});
    CHECK_REFUSED(vf::VolumeError, "needs as many", Outcome(vf::Subtract{series}, row(uint8, {1, 2})));
}

TEST_CASE("threshold marks what is above the level, and never NaN") {
    const vf::Volume floats = row(float32, {-1, 2, 2.5, HUGE_VAL, NAN});
    CHECK(Outcome(vf::Threshold{2.0}, floats).values == Values{0, 0, 1, 1, 0});
    CHECK(Outcome(vf::Threshold{2.0, true}, floats).values == Values{1, 1, 0, 0, 0});
    CHECK(Outcome(vf::Threshold{vf::Threshold::Range{2, 2.5}}, floats).values == Values{0, 1, 1, 0, 0});
    const vf::Volume shorts = row(int16, {-32768, -3, -2, 32767});
    CHECK(Outcome(vf::Threshold{-2.5}, shorts).values == Values{0, 0, 1, 1});
    CHECK(Outcome(vf::Threshold{-1e9}, shorts).values == Values{1, 1, 1, 1});
    CHECK(Outcome(vf::Threshold{32767.0}, shorts).values == Values{0, 0, 0, 0});
}

TEST_CASE("Otsu's level is the best of all, pooled over time and not over channels") {
    test::Random random(2);
    for (const test::Schedule& schedule : test::pointer_schedules()) {
        for (const vf::PixelType type : {uint8, int16}) {
            std::array<Values, 2> channels;
            for (std::int64_t i = 0; i < 2 * 37 * 9 * 5; ++i) {
                channels[0].push_back(static_cast<double>(test::between(random, 0, i < 2000 ? 40 : 130)));
                channels[1].push_back(
                    static_cast<double>(test::between(random, i % 3 == 0 ? 100 : 200, 255)));
            }
            Values all = channels[0];
            all.insert(all.end(), channels[1].begin(), channels[1].end());
            const Outcome mask(vf::Threshold{}, test::volume_of({{37, 9, 5}, type, {}, 2, 2}, all),
                               schedule.options);
            REQUIRE(mask.reported ==
                    std::vector<Values>{{0, otsu_of(channels[0])}, {1, otsu_of(channels[1])}});
            for (std::size_t i = 0; i < all.size(); ++i)
                all[i] = all[i] > mask.reported[i / channels[0].size()][1];
            CHECK(mask.values == all);
        }
    }
}

TEST_CASE("Otsu skips NaN and infinities") {
    for (const test::Schedule& schedule : test::pointer_schedules()) {
        const Outcome mask(vf::Threshold{}, row(float32, {NAN, -1, -1, 9, 10, HUGE_VAL}), schedule.options);
        CHECK(mask.values == Values{0, 0, 0, 1, 1, 1});
    }
    CHECK(Outcome(vf::Threshold{}, row(float32, {4, 4})).values == Values{0, 0});
    CHECK_REFUSED(vf::Error, "no finite value", Outcome(vf::Threshold{}, row(float32, {NAN})));
}
