#include <doctest/doctest.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>

#include "support/budgets.hpp"

namespace segmentation_test {
namespace {

using Method = vf::Threshold::Method;
using enum vf::PixelType;
using test::Values;

vf::Volume line_of(vf::PixelType type, const Values& values) {
    return test::volume_of({{std::ssize(values), 1, 1}, type}, values);
}

Values result_of(const vf::Pipeline& pipeline, const vf::Volume& input, const vf::RunOptions& options = {}) {
    return test::values_of(pipeline(input, options));
}

template <class Value>
Values generated(const vf::VolumeInfo& info, Value value) {
    Values values(voxel_count(info.extent) * info.frames());
    std::generate(values.begin(), values.end(), value);
    return values;
}

/// The level of whole numbers, straight from each method's definition.
double level_of(const Values& values, Method method) {
    std::map<int, double> counts;
    for (const double value : values) ++counts[static_cast<int>(value)];
    const int least = counts.begin()->first;
    const int most = counts.rbegin()->first;
    const auto sum = [&](int first, int last, auto term) {
        double total = 0;
        for (int value = first; value <= last; ++value) total += term(counts[value], value - least);
        return total;
    };
    const auto count = [&](int first, int last) { return sum(first, last, [](double n, int) { return n; }); };
    const auto mean = [&](int first, int last) {
        return sum(first, last, std::multiplies()) / count(first, last);
    };
    if (method == Method::li) {
        double level = mean(least, most);
        for (double before = -1; std::abs(level - before) > 0.5;) {
            const int split = least + static_cast<int>(before = level);
            level = (mean(split + 1, most) - mean(least, split)) /
                    std::log(mean(split + 1, most) / mean(least, split));
        }
        return least + level;
    }
    const int peak = std::ranges::max_element(counts, {}, [](const auto& bin) { return bin.second; })->first;
    const auto correlation = [&](int first, int last) {
        return -std::log(
            sum(first, last, [all = count(first, last)](double n, int) { return n * n / all / all; }));
    };
    std::pair best(-HUGE_VAL, 0);
    for (int level = least; level < most; ++level) {
        const double foot = peak - least >= most - peak ? least : most;
        const double share = (level - foot) / (peak - foot);
        const double score = method == Method::yen ? correlation(least, level) + correlation(level + 1, most)
                             : share < 1           ? share * counts[peak] - counts[level]
                                                   : -HUGE_VAL;
        if (score > best.first) best = {score, level};
    }
    return best.second;
}

/// The definition, with an ordered map for the queue.
Values flooded(const Values& heights, const Values& markers, const Values& mask, const vf::Extent& extent,
               int connectivity, bool invert) {
    const auto number = [&](const vf::Index& at) { return (at.z * extent.y + at.y) * extent.x + at.x; };
    const auto level_at = [&](std::int64_t i) {
        return std::isnan(heights[i]) ? HUGE_VAL : invert ? -heights[i] : heights[i];
    };
    const int most_axes = connectivity == 6 ? 1 : connectivity == 18 ? 2 : 3;
    Values labels(heights.size());
    std::multimap<double, vf::Index> queue;  // equals keep their order
    test::for_each_voxel(extent, [&](const vf::Index& at) {
        if (mask[number(at)] == 0 || markers[number(at)] == 0) return;
        labels[number(at)] = markers[number(at)];
        queue.emplace(level_at(number(at)), at);
    });
    for (; !queue.empty(); queue.erase(queue.begin())) {
        const std::pair<double, vf::Index> next = *queue.begin();
        test::for_each_voxel({3, 3, 3}, [&](const vf::Index& corner) {
            const vf::Index step = corner - vf::Index{1, 1, 1};
            const vf::Index at = next.second + step;
            const std::int64_t axes = std::abs(step.x) + std::abs(step.y) + std::abs(step.z);
            if (axes > most_axes || !vf::Region{{}, extent}.contains({at, {1, 1, 1}})) return;
            if (mask[number(at)] == 0 || labels[number(at)] != 0) return;
            labels[number(at)] = labels[number(next.second)];
            queue.emplace(std::max(level_at(number(at)), next.first), at);
        });
    }
    return labels;
}

}  // namespace

TEST_CASE("li, yen and triangle choose a level for each channel, from all of its time points") {
    test::Random random(1);
    const vf::VolumeInfo info{{64, 50, 20}, uint8, {}, 2, 2};
    std::gamma_distribution<double> skewed(2, 12);
    const Values dark = generated({info.extent, uint8, {}, 2},
                                  [&] { return std::min(std::floor(skewed(random)) + 9, 255.0); });
    Values bright = dark;
    for (double& value : bright) value = 255 - value;
    Values both = dark;
    both.insert(both.end(), bright.begin(), bright.end());
    const vf::Volume input = test::volume_of(info, both);

    for (const Method method : {Method::li, Method::yen, Method::triangle}) {
        INFO(method);
        vf::Report report;
        const vf::Pipeline threshold = vf::Threshold{method};
        const vf::Volume mask =
            threshold(input, {.on_report = [&](const vf::Report& given) { report = given; }});
        REQUIRE(report.rows.size() == 2);
        CHECK(report.rows[0][1] == doctest::Approx(level_of(dark, method)).epsilon(1e-12));
        CHECK(report.rows[1][1] == doctest::Approx(level_of(bright, method)).epsilon(1e-12));
        Values expected = both;
        for (std::size_t i = 0; i < both.size(); ++i) expected[i] = both[i] > report.rows[i / dark.size()][1];
        CHECK(test::values_of(mask) == expected);
        CHECK(test::same_bytes(test::run_within(info.bytes() / 8, threshold, input, {}).output, mask));

        CHECK(result_of(threshold, line_of(uint8, {7, 7, 7})) == Values{0, 0, 0});
        CHECK(result_of(threshold, line_of(uint8, {7, 7, 8})) ==
              Values{0, 0, method == Method::triangle ? 0.0 : 1});
        CHECK(result_of(threshold, line_of(float32, {NAN, 2.5, 2.5, HUGE_VAL})) == Values{0, 0, 0, 1});
        CHECK_REFUSED(vf::Error, "no finite value", threshold(line_of(float32, {NAN, NAN})));
    }
}

TEST_CASE("the local mean is that of the finite values in a box") {
    test::Random random(2);
    const vf::VolumeInfo info{{41, 20, 9}, float32};
    const Values values =
        generated(info, [&] { return random() % 9 == 0 ? NAN : static_cast<float>(random() % 6); });
    const vf::Volume input = test::volume_of(info, values);
    for (const vf::Border border : {vf::Border::reflect, vf::Border::constant}) {
        const double fill = border == vf::Border::constant ? 4 : 0;
        const Values means =
            test::windowed(input, {2, 1, 1}, vf::Shape::box, border, fill, [](Values& window) {
                const auto end =
                    std::remove_if(window.begin(), window.end(), [](double v) { return std::isnan(v); });
                return std::accumulate(window.begin(), end, 0.0) / static_cast<double>(end - window.begin());
            });
        Values expected = values;
        for (std::size_t i = 0; i < values.size(); ++i) expected[i] = values[i] > means[i] - 1;
        const vf::Pipeline local =
            vf::Threshold{Method::local_mean, false, vf::vox(2, 1, 1), 1, border, fill};
        CHECK(result_of(local, input) == expected);
        CHECK(test::is_same_in_bricks(local, input, {}));
    }
    for (int radius = 1; radius < 60; radius += 3) {
        const vf::Volume flat = test::volume_of({{6, 5, 4}, float32}, Values(120, -100.1 + 3.7 * radius));
        CHECK(result_of(vf::Threshold{Method::local_mean, false, vf::vox(radius)}, flat) == Values(120, 0));
    }
    CHECK_REFUSED(vf::ArgumentError, "--radius", result_of(vf::Threshold{Method::local_mean}, input));
    CHECK_REFUSED(vf::ArgumentError, "local-mean only",
                  result_of(vf::Threshold{Method::li, false, vf::vox(1)}, input));
}

TEST_CASE("local maxima are the greatest of their windows, above the background") {
    test::Random random(3);
    const vf::VolumeInfo info{{45, 30, 17}, float32};
    const Values values =
        generated(info, [&] { return random() % 9 == 0 ? NAN : static_cast<float>(random() % 40); });
    const vf::Volume input = test::volume_of(info, values);
    for (const vf::Shape shape : {vf::Shape::ball, vf::Shape::box}) {
        if (shape == vf::Shape::ball && !test::is_long()) continue;
        Values expected = test::windowed(input, {2, 2, 1}, shape, vf::Border::nearest, 0, [](Values& window) {
            return std::accumulate(window.begin(), window.end(), -HUGE_VAL,
                                   [](double a, double b) { return std::fmax(a, b); });
        });
        for (std::size_t i = 0; i < values.size(); ++i) expected[i] = values[i] == expected[i];
        const vf::Pipeline peaks = vf::LocalMaxima{vf::vox(2, 2, 1), {}, shape};
        CHECK(result_of(peaks, input) == expected);
        CHECK(test::is_same_in_bricks(peaks, input, {}));
    }
    const vf::Volume hills = line_of(float32, {-5, -5, -5, 2, -5, 7, 7, 7, 7, 6, NAN, 3});
    CHECK(result_of(vf::LocalMaxima{}, hills) == Values{0, 0, 0, 1, 0, 1, 1, 1, 1, 0, 0, 1});
    CHECK(result_of(vf::LocalMaxima{vf::vox(1), 3}, hills) == Values{0, 0, 0, 0, 0, 1, 1, 1, 1, 0, 0, 0});
    CHECK(result_of(vf::LocalMaxima{}, line_of(float32, {4, 4, 4})) == Values{0, 0, 0});
    CHECK(result_of(vf::LocalMaxima{}, line_of(float32, {NAN, NAN})) == Values{0, 0});
}

TEST_CASE("watershed floods as its definition says, ties included") {
    test::Random random(4);
    for (int round = 0; round < (test::is_long() ? 420 : 42); ++round) {
        const vf::PixelType type = test::native_types.at(round % 7);
        const vf::Extent extent = test::random_extent(random, {70, 9, round % 5 == 0 ? 1 : 7});
        const int connectivity = std::array{6, 18, 26}.at(round % 3);
        const bool invert = round % 2 == 1;
        INFO(round, " ", to_string(extent));
        Values heights = test::values_of(test::noise({extent, type}, random));
        for (double& height : heights) {
            if (round % 4 == 0) height = static_cast<double>(random() % 3);
            if (type == float32 && random() % 9 == 0) height = random() % 2 == 0 ? NAN : -0.0;
        }
        const Values markers =
            generated({extent}, [&] { return random() % 60 == 0 ? random() % 4'000'000'000 : 0; });
        const Values mask = generated({extent}, [&] { return static_cast<int>(random() % 10) >= round % 8; });
        const vf::Watershed watershed{test::volume_of({extent, uint32}, markers),
                                      test::volume_of({extent, uint8}, mask), invert, connectivity};
        CHECK(result_of(watershed, test::volume_of({extent, type}, heights)) ==
              flooded(heights, markers, mask, extent, connectivity, invert));
    }
}

TEST_CASE("watershed takes frames one by one, says what memory it needs, and passes a device's limits") {
    test::Random random(5);
    const vf::Extent extent{40, 33, 30};
    const vf::Volume heights = test::noise({extent, float32, {}, 2}, random);
    const Values markers = generated({extent}, [&] { return random() % 500 == 0 ? random() % 99 : 0; });
    const vf::Pipeline watershed = vf::Watershed{test::volume_of({extent, uint32}, markers)};
    const Values all = test::values_of(heights);
    const Values ones(markers.size(), 1);
    Values expected = flooded({all.begin(), all.begin() + std::ssize(ones)}, markers, ones, extent, 6, false);
    const Values second =
        flooded({all.begin() + std::ssize(ones), all.end()}, markers, ones, extent, 6, false);
    expected.insert(expected.end(), second.begin(), second.end());
    CHECK(result_of(watershed, heights) == expected);
    CHECK(test::is_same_in_bricks(watershed, heights, {}));

    vf::DeviceInfo small = test::as_gpu(vf::Device::get_default()).info();
    small.max_allocation = heights.info().frame_bytes() / 16;
    CHECK(result_of(watershed, heights, {.devices = {vf::Device::get_default().with_info(small)}}) ==
          expected);

    const auto unread = vf::slice_source(heights.info(), [](auto&&...) { FAIL("it was read"); });
    CHECK_REFUSED(
        vf::BudgetError, "watershed holds its whole volume in host memory",
        watershed.run(unread, std::make_shared<vf::VolumeSink>(), {.memory = heights.info().bytes()}));
    CHECK_REFUSED(vf::ArgumentError, "produce nothing", watershed.measure(unread));
}

TEST_CASE("watershed refuses markers that are no labels, and warns of none") {
    const vf::Volume heights = line_of(uint8, {1, 2, 1});
    CHECK(result_of(vf::Watershed{line_of(float32, {3, 0, 4})}, heights) == Values{3, 3, 4});
    for (const double bad : {-1.0, 0.5, 5e9, double{NAN}})
        CHECK_REFUSED(vf::Error, "voxel 2,0,0",
                      result_of(vf::Watershed{line_of(float32, {3, 0, bad})}, heights));
    CHECK_REFUSED(vf::Error, "voxel 1,0,0",
                  result_of(vf::Watershed{line_of(uint32, {3, UINT32_MAX, 0})}, heights));
    CHECK_REFUSED(vf::ArgumentError, "6, 18 or 26", result_of(vf::Watershed{heights, {}, false, 8}, heights));
    std::string warning;
    CHECK(result_of(vf::Watershed{line_of(uint32, {0, 0, 0})}, heights,
                    {.on_warning = [&](const std::string& given) { warning = given; }}) == Values{0, 0, 0});
    CHECK(warning.find("no marker") != std::string::npos);
}

TEST_CASE("watershed can be cancelled while it floods") {
    test::Random random(6);
    const vf::Volume heights = test::noise({{128, 128, 16}, float32}, random);
    vf::Volume markers(heights.extent(), uint32);
    *markers.mutable_data<std::uint32_t>() = 1;
    const auto questions_until = [&](const vf::Volume& seeds, int limit) {
        int asked = 0;
        vf::Pipeline(vf::Watershed{seeds})(heights, {.should_cancel = [&] { return ++asked > limit; }});
        return asked;
    };
    const int with_no_flood = questions_until(vf::Volume(heights.extent(), uint32), INT32_MAX);
    CHECK_THROWS_AS(questions_until(markers, with_no_flood + 2), vf::Cancelled);
}

}  // namespace segmentation_test
