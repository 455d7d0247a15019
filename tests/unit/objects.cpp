#include <doctest/doctest.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "support/budgets.hpp"

namespace objects {

using enum vf::PixelType;

/// What a flood from each voxel in turn finds.
struct Flood {
    test::Values labels;
    std::vector<int> sizes{0};
    std::vector<vf::Axes> touches{{}};

    Flood(const test::Values& values, const vf::Extent& n, int connectivity, bool by_value)
        : labels(values.size()) {
        const auto index = [&](const vf::Index& at) { return (at.z * n.y + at.y) * n.x + at.x; };
        std::vector<vf::Index> steps;
        test::for_each_voxel({3, 3, 3}, [&](const vf::Index& corner) {
            const vf::Index step = corner - vf::Index{1, 1, 1};
            const std::int64_t axes = std::abs(step.x) + std::abs(step.y) + std::abs(step.z);
            if (axes > 0 && std::array{6, 18, 26}[axes - 1] <= connectivity) steps.push_back(step);
        });
        test::for_each_voxel(n, [&](const vf::Index& seed) {
            const double value = values[index(seed)];
            if (value == 0 || labels[index(seed)] != 0) return;
            const double label = labels[index(seed)] = static_cast<double>(sizes.size());
            sizes.push_back(0);
            touches.emplace_back();
            for (std::vector open{seed}; !open.empty(); ++sizes.back()) {
                const vf::Index at = open.back();
                open.pop_back();
                for (int axis = 0; axis < 3; ++axis)
                    touches.back()[axis] |= n[axis] > 1 && (at[axis] == 0 || at[axis] == n[axis] - 1);
                for (const vf::Index& step : steps) {
                    const vf::Index to = at + step;
                    if (std::min({to.x, to.y, to.z}) < 0 || to.x == n.x || to.y == n.y || to.z == n.z)
                        continue;
                    const std::int64_t next = index(to);
                    if (labels[next] != 0 || values[next] == 0 || (by_value && values[next] != value))
                        continue;
                    labels[next] = label;
                    open.push_back(to);
                }
            }
        });
    }

    template <class Stays>
    test::Values sifted(test::Values values, Stays stays) const {
        for (std::size_t i = 0; i < values.size(); ++i) {
            if (!stays(static_cast<std::size_t>(labels[i]))) values[i] = 0;
        }
        return values;
    }
};

/// Runs of up to `longest` voxels, of 0 or of one of three values.
vf::Volume streaks(const vf::VolumeInfo& info, double density, int longest, test::Random& random) {
    double value = 0;
    std::int64_t left = 0;
    return test::filled(info, [&](const vf::Index& /*at*/) {
        if (left-- == 0) {
            left = test::between(random, 0, longest - 1);
            const bool is_set = std::bernoulli_distribution(density)(random);
            value = is_set ? static_cast<double>(test::between(random, 1, 3)) : 0;
        }
        return value;
    });
}

void check_at_any_budget(const vf::Pipeline& pipeline, const vf::Volume& input, const test::Values& expected,
                         const vf::RunOptions& options) {
    INFO(pipeline.words().front());
    CHECK(test::values_of(pipeline(input, options)) == expected);
    const std::size_t least = test::least_budget(pipeline, input, options);
    for (const std::size_t budget : {least, 3 * least})
        CHECK(test::values_of(test::run_within(budget, pipeline, input, options).output) == expected);
}

template <class Check>
void for_random_volumes(std::uint64_t seed, int rounds, Check check) {
    test::Random random(seed);
    for (const auto& pair : test::sample_of({uint8, float32, uint32}, uint8, uint8)) {
        for (int round = 0; round < rounds; ++round) {
            const vf::Extent most = round % 4 == 3 ? vf::Extent{3, 60, 60} : vf::Extent{100, 18, 18};
            vf::Extent extent = test::random_extent(random, most);
            if (round == 4) extent = {96, 70, 1};
            const int connectivity = std::array{6, 18, 26}[round % 3];
            const double density = connectivity == 6 ? 0.35 : 0.15;
            const vf::Volume input = streaks({extent, pair.second}, round % 5 == 1 ? 0.7 : density,
                                             round % 2 == 0 ? 2 : 20, random);
            INFO(pair.first.name, " ", to_string(extent), " ", to_string(pair.second), " round ", round);
            check(input, connectivity, round % 4 >= 2, pair.first.options);
        }
    }
}

TEST_CASE("labels are those of a flood") {
    for_random_volumes(
        1, 12, [](const vf::Volume& input, int connectivity, bool by_value, const auto& options) {
            check_at_any_budget(vf::Label{connectivity, by_value}, input,
                                Flood(test::values_of(input), input.extent(), connectivity, by_value).labels,
                                options);
        });
}

TEST_CASE("objects are kept by size and by the border, and holes are filled") {
    for_random_volumes(
        2, 5, [](const vf::Volume& input, int connectivity, bool by_value, const auto& options) {
            const test::Values values = test::values_of(input);
            const Flood flood(values, input.extent(), connectivity, by_value);
            vf::VolumeInfo info = input.info();
            info.meaning.content_is_stated = true;
            const vf::Volume stated = test::volume_of(info, values);
            check_at_any_budget(
                vf::RemoveSmall{{4, vf::Unit::vox}, connectivity, by_value}, stated,
                flood.sifted(values, [&](std::size_t label) { return flood.sizes[label] >= 4; }), options);
            check_at_any_budget(vf::ClearBorder{{true, false, true}, connectivity, by_value}, stated,
                                flood.sifted(values,
                                             [&](std::size_t label) {
                                                 return !flood.touches[label].x && !flood.touches[label].z;
                                             }),
                                options);

            std::vector<std::size_t> ranked(flood.sizes.size());
            std::iota(ranked.begin(), ranked.end(), 0);
            std::stable_sort(ranked.begin(), ranked.end(),
                             [&](std::size_t a, std::size_t b) { return flood.sizes[a] > flood.sizes[b]; });
            ranked.resize(std::min<std::size_t>(ranked.size(), 20));
            check_at_any_budget(vf::KeepLargest{20, connectivity, by_value}, stated,
                                flood.sifted(values,
                                             [&](std::size_t label) {
                                                 return std::count(ranked.begin(), ranked.end(), label) > 0;
                                             }),
                                options);

            // The same objects, as the hollows of the inverse.
            if (by_value) return;
            test::Values inverse = values;
            for (double& value : inverse) value = value == 0 ? 5 : 0;
            check_at_any_budget(
                vf::FillHoles{{true, true, true}, connectivity}, test::volume_of(input.info(), inverse),
                flood.sifted(test::Values(values.size(), 1),
                             [&](std::size_t label) { return flood.touches[label] == vf::Axes{}; }),
                options);
        });
}

TEST_CASE("empty and full volumes, a checkerboard, and a diagonal through the cells' corners") {
    const vf::VolumeInfo info{{64, 32, 32}, uint8};
    for (const test::Schedule& schedule : test::schedules()) {
        INFO(schedule.name);
        for (const double value : {0, 1}) {
            const test::Values all(voxel_count(info.extent), value);
            check_at_any_budget(vf::Label{} | vf::KeepLargest{}, test::volume_of(info, all), all,
                                schedule.options);
        }
        const vf::Volume board =
            test::filled(info, [](const vf::Index& at) { return (at.x + at.y + at.z) % 2; });
        test::Values numbered = test::values_of(board);
        double count = 0;
        for (double& value : numbered) value = value == 0 ? 0 : ++count;
        check_at_any_budget(vf::Label{}, board, numbered, schedule.options);
        check_at_any_budget(vf::Label{18}, board, test::values_of(board), schedule.options);

        const vf::Volume diagonal =
            test::filled(info, [](const vf::Index& at) { return at.x == 47 - at.z && at.y == at.z ? 1 : 0; });
        check_at_any_budget(vf::Label{26}, diagonal, test::values_of(diagonal), schedule.options);
    }
}

TEST_CASE("each frame has its own objects, on two devices too") {
    test::Random random(3);
    vf::VolumeInfo info{{40, 20, 12}, uint8};
    info.times = 2;
    info.channels = 2;
    const vf::Volume input = (vf::Threshold{170.0} | vf::Cast{uint8})(test::noise(info, random));
    const test::Values values = test::values_of(input);
    test::Values expected;
    for (auto frame = values.begin(); frame != values.end(); frame += voxel_count(info.extent)) {
        const Flood flood({frame, frame + voxel_count(info.extent)}, info.extent, 6, false);
        expected.insert(expected.end(), flood.labels.begin(), flood.labels.end());
    }
    vf::RunOptions options;
    options.devices = {vf::Device::get_default(), test::twin_of(vf::Device::get_default())};
    check_at_any_budget(vf::Label{}, input, expected, options);
}

TEST_CASE("minus zero is zero, and NaN is not") {
    const vf::Volume row = test::volume_of({{6, 1, 1}, float32}, {NAN, -0.0, 1e-42, 0, -1, HUGE_VAL});
    CHECK(test::values_of(vf::Pipeline(vf::Label{})(row)) == test::Values{1, 0, 2, 0, 3, 3});
}

TEST_CASE("labels that touch stay apart, and other values that touch get a warning") {
    vf::Volume row = test::volume_of({{7, 1, 1}, uint8}, {2, 2, 3, 0, 4, 4, 4});
    std::vector<std::string> warnings;
    vf::RunOptions options;
    options.on_warning = [&](const std::string& warning) { warnings.push_back(warning); };
    const vf::RemoveSmall below_two{{2, vf::Unit::vox}};
    CHECK(test::values_of((vf::Label{6, true} | below_two)(row, options)) ==
          test::Values{1, 1, 0, 0, 3, 3, 3});
    CHECK(test::values_of(vf::Pipeline(below_two)(row, options)) == test::Values{2, 2, 0, 0, 4, 4, 4});
    CHECK(warnings.empty());
    const vf::Volume grey = test::volume_of(row.info(), {2, 5, 3, 0, 4, 7, 4});
    CHECK(test::same_bytes(vf::Pipeline(below_two)(grey, options), grey));
    REQUIRE(warnings.size() == 1);
    CHECK(warnings[0].find("--by-value") != std::string::npos);
}

TEST_CASE("names stay with the labels that they name, and with no others") {
    vf::VolumeInfo info{{7, 1, 1}, uint8};
    info.content = vf::Content::labels;
    info.meaning.label_names = {{2, "liver"}, {4, "spleen"}};
    const vf::Volume row = test::volume_of(info, {2, 2, 0, 2, 4, 4, 4});
    const auto names_after = [&](const std::vector<std::string>& words) {
        INFO(words.front());
        return vf::Pipeline::parse(words, vf::filter_catalogue())(row).info().meaning.label_names;
    };
    for (const char* step : {"dilate", "erode", "open", "close", "top-hat", "black-hat", "median"})
        CHECK(names_after({step, "1vox"}) == info.meaning.label_names);
    CHECK(names_after({"fill-holes", "keep-largest"}) == info.meaning.label_names);
    CHECK(names_after({"distance", "watershed", "@input"}) == info.meaning.label_names);
    CHECK(names_after({"label"}).empty());
    CHECK(names_after({"label", "as", "seeds", "use", "@input", "watershed", "@seeds"}).empty());
    CHECK(names_after({"local-maxima", "1vox"}).empty());
    CHECK(names_after({"reconstruct", "@input"}).empty());
}

TEST_CASE("sizes as users write them") {
    const auto parsed = [](const std::string& size) {
        return vf::Pipeline::parse({"remove-small", size}, vf::filter_catalogue());
    };
    vf::VolumeInfo info{{6, 1, 1}, uint8, vf::Geometry::from_spacing({0.7F, 1, 2})};
    const vf::Volume row = test::volume_of(info, {1, 0, 1, 1, 0, 1});
    for (const char* size : {"2vox", "2.8mm3", "2.8 MM^3", "2.8mm\u00b3", "2.8e9um3", "1.5mm3"}) {
        INFO(std::string(size));
        CHECK(test::values_of(parsed(size)(row)) == test::Values{0, 0, 1, 1, 0, 0});
    }
    CHECK(parsed("500um^3").words()[1] == "500um3");
    CHECK_REFUSED(vf::ArgumentError, "write 53vox or 53mm3", parsed("53"));
    for (const char* size : {"20mm", "2vox3", "1x2x3vox", "1x2x3mm3", "-1vox", "big"})
        CHECK_REFUSED(vf::ArgumentError, "is not a size", parsed(size));
    CHECK_REFUSED(vf::ArgumentError, "--spacing", parsed("2mm3")(test::volume_of({}, {1})));
    CHECK_REFUSED(vf::ArgumentError, "6, 18 or 26", vf::Pipeline(vf::Label{8})(row));
    CHECK_REFUSED(vf::ArgumentError, "names no axes",
                  vf::Pipeline::parse({"fill-holes", "--axes", "xw"}, vf::filter_catalogue()));
}

}  // namespace objects
