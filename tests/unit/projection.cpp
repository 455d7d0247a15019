#include <doctest/doctest.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "support/budgets.hpp"

namespace projection_test {
namespace {

using Axis = vf::Project::Axis;
using Mode = vf::Project::Mode;
using enum vf::PixelType;
using test::Values;

constexpr std::array axes{Axis::x, Axis::y, Axis::z, Axis::t, Axis::c};
constexpr std::array modes{Mode::max, Mode::min, Mode::mean, Mode::sum, Mode::std};

double statistic(Values line, Mode mode) {
    std::erase_if(line, [](double value) { return std::isnan(value); });
    const long double sum = std::accumulate(line.begin(), line.end(), 0.0L);
    if (mode == Mode::sum) return static_cast<float>(sum);
    if (line.empty()) return NAN;
    if (mode == Mode::max) return *std::max_element(line.begin(), line.end());
    if (mode == Mode::min) return *std::min_element(line.begin(), line.end());
    const long double mean = sum / line.size();
    long double squares = 0;
    for (const double value : line) squares += (value - mean) * (value - mean);
    return static_cast<float>(mode == Mode::mean ? mean : std::sqrt(squares / line.size()));
}

Values projected(const vf::Volume& volume, Axis axis, Mode mode) {
    const vf::VolumeInfo& info = volume.info();
    const std::array sides{info.extent.x, info.extent.y, info.extent.z, info.times, info.channels};
    const auto* side = sides.begin() + static_cast<int>(axis);
    const std::int64_t pitch = std::accumulate(sides.begin(), side, std::int64_t{1}, std::multiplies());
    const Values values = test::values_of(volume);
    Values result(values.size() / *side);
    for (std::int64_t i = 0; i < std::ssize(result); ++i) {
        Values line(*side);
        for (std::int64_t k = 0; k < *side; ++k)
            line[k] = values[(i / pitch * *side + k) * pitch + i % pitch];
        result[i] = statistic(line, mode);
    }
    return result;
}

/// Floats have a NaN here and there, and a slice of them.
vf::Volume spotted_noise(const vf::VolumeInfo& info, test::Random& random) {
    Values values = test::values_of(test::noise(info, random));
    for (std::int64_t i = 0; info.type == float32 && i < std::ssize(values); ++i) {
        if (i < info.extent.x * info.extent.y || random() % 8 == 0) values[i] = NAN;
    }
    return test::volume_of(info, values);
}

}  // namespace

TEST_CASE("project gives each line's statistic, along every axis") {
    test::Random random(1);
    for (const auto& sample : test::sample_of({int16, float32}, int16, int16)) {
        if (sample.first.options.path == vf::Path::texture) continue;  // it never samples
        const vf::PixelType type = sample.second;
        const vf::Volume input = spotted_noise({{35, 33, 34}, type, {}, test::is_long() ? 3 : 1}, random);
        const vf::Volume frames = spotted_noise({{1030, 2, 1}, type, {}, 3, 4}, random);
        for (const Axis axis : axes) {
            for (const Mode mode : modes) {
                INFO(sample.first.name, " ", to_string(type), " ", axis, " ", mode);
                const vf::Volume& volume = axis < Axis::t ? input : frames;
                const vf::Volume result = vf::Pipeline(vf::Project{axis, mode})(volume, sample.first.options);
                CHECK(result.type() == (mode <= Mode::min ? type : float32));
                // A deviation may round the other way, which below 32,768 is by 2^-9.
                const double ulp = mode != Mode::std                        ? 0
                                   : size_of(type) == 4 && is_integer(type) ? 256
                                                                            : 0x1p-9;
                CHECK(test::largest_difference(test::values_of(result), projected(volume, axis, mode)) <=
                      ulp);
            }
        }
    }
}

TEST_CASE("project has the same bits in a sixteenth of the volume, and at the least budget") {
    test::Random random(2);
    const vf::Volume input = spotted_noise({{70, 67, 33}, float32, {}, 4, 4}, random);
    const vf::Volume small = spotted_noise({{40, 35, 34}, float32, {}, 2, 2}, random);
    for (const Axis axis : axes) {
        for (const Mode mode : {Mode::max, Mode::std}) {
            INFO(axis, " ", mode);
            const vf::Pipeline project = vf::Project{axis, mode};
            const test::Streamed run = test::run_within(input.info().bytes() / 16, project, input, {});
            CHECK(test::same_bytes(run.output, project(input)));
            CHECK(test::is_same_in_bricks(project, small, {}));
        }
    }
}

TEST_CASE("project reads a stream once, with no copy of it") {
    const vf::VolumeInfo info{{64, 64, 1024}, int16};
    const auto source = vf::slice_source(info, [](std::int64_t, std::int64_t z, const vf::VoxelSpan& slice) {
        std::fill_n(reinterpret_cast<std::int16_t*>(slice.data), 64 * 64, 31000 + z);
    });
    std::string log;
    const auto sink = std::make_shared<vf::VolumeSink>();
    vf::Pipeline(vf::Project{Axis::z, Mode::sum})
        .run(source, sink,
             {.memory = info.bytes() / 8, .on_log = [&](const std::string& line) { log += line; }});
    CHECK(test::values_of(sink->volume()) == Values(64 * 64, 31000 * 1024 + 1023 * 512));
    CHECK(log.find("scratch") == std::string::npos);
}

TEST_CASE("project serves textures, regions and two devices") {
    test::Random random(3);
    const vf::Volume input = test::noise({{70, 67, 65}, int16}, random);
    const vf::Device device = vf::Device::get_default();
    for (const Mode mode : {Mode::max, Mode::std}) {
        const vf::Pipeline project = vf::Project{Axis::z, mode};
        const vf::Volume whole = project(input);
        CHECK(test::same_bytes(project(vf::Texture(device, input), {.path = vf::Path::buffer}).read().get(),
                               whole));
        CHECK(test::value_at(project(input, {.region = vf::Region{{9, 8, 0}, {5, 4, 1}}}), {2, 3, 0}) ==
              test::value_at(whole, {11, 11, 0}));
        const vf::RunOptions two{.devices = {device, test::twin_of(device)}};
        CHECK(
            test::same_bytes(test::run_within(input.info().bytes() / 2, project, input, two).output, whole));
    }
}

TEST_CASE("a projection's sums neither overflow nor drift") {
    const auto along_x = [](vf::PixelType type, const Values& line, Mode mode) {
        return test::values_of(vf::Pipeline(vf::Project{Axis::x, mode})(
                                   test::volume_of({{std::ssize(line), 1, 1}, type}, line)))
            .at(0);
    };
    CHECK(along_x(int16, Values(1 << 18, -32768), Mode::sum) == -0x1p33);
    CHECK(along_x(uint32, Values(1000, UINT32_MAX), Mode::mean) == 0x1p32);
    CHECK(along_x(float32, Values(1 << 18, 0.1F), Mode::mean) == 0.1F);
    CHECK(along_x(float32, Values(1000, 0.1F), Mode::std) == 0);
    CHECK(along_x(float32, Values(5, 3e38F), Mode::mean) == 3e38F);
    CHECK(along_x(float32, {1e8, 1, -1e8}, Mode::sum) == 1);
    CHECK(along_x(int32, {2e9 - 3, 2e9 + 3}, Mode::std) == 3);

    // Sums past 2^24, which no float holds.
    test::Random random(4);
    const vf::Volume deep = test::noise({{9, 33, 3001}, uint16}, random);
    for (const Mode mode : {Mode::mean, Mode::sum})
        CHECK(test::values_of(vf::Pipeline(vf::Project{Axis::z, mode})(deep)) ==
              projected(deep, Axis::z, mode));
}

TEST_CASE("a projection covers the space that its volume did") {
    const vf::Geometry oblique = vf::Geometry::from_affine({{{0, 2, 1, 5}, {1, 0, 0, 6}, {0, -1, 2, 7}}});
    const vf::Volume input(vf::VolumeInfo{{4, 5, 6}, int16, oblique, 2, 3});
    const vf::VolumeInfo flat = vf::Pipeline(vf::Project{Axis::y})(input).info();
    CHECK(flat.extent == vf::Extent{4, 1, 6});
    CHECK(flat.geometry.to_world({3, -0.5, 2}) == oblique.to_world({3, -0.5, 2}));
    CHECK(flat.geometry.to_world({1, 0.5, 5}) == oblique.to_world({1, 4.5, 5}));
    const vf::VolumeInfo still = vf::Pipeline(vf::Project{Axis::t})(input).info();
    CHECK((still.times == 1 && still.channels == 3 && still.geometry.affine == oblique.affine));
    CHECK_REFUSED(vf::ArgumentError, "produce nothing",
                  vf::Pipeline(vf::Project{}).measure(vf::as_source(input)));
}

}  // namespace projection_test
