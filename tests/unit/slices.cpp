#include <doctest/doctest.h>

#include <cmath>

#include "core/affine.hpp"
#include "driver/watch.hpp"
#include "support/volumes.hpp"

namespace slices {

using namespace vf::literals;
using enum vf::PixelType;

const vf::Geometry leaning =
    vf::Geometry::from_affine({{{-0.9, 0.2, 0.1, 12}, {0.15, 1.1, 0.5, -30}, {0, -0.2, 2, 4}}});

/// At an index; NaN outside the volume.
double blend_at(const vf::Volume& volume, const vf::Vec3<double>& at) {
    double sum = 0;
    for (int corner = 0; corner < 8; ++corner) {
        vf::Index voxel;
        double weight = 1;
        for (int axis = 0; axis < 3; ++axis) {
            if (at[axis] < -0.5 || at[axis] >= static_cast<double>(volume.extent()[axis]) - 0.5) return NAN;
            const double whole = std::floor(at[axis]) + (corner >> axis & 1);
            weight *= 1 - std::abs(at[axis] - whole);
            voxel[axis] = std::clamp<std::int64_t>(std::llround(whole), 0, volume.extent()[axis] - 1);
        }
        sum += weight * test::value_at(volume, voxel);
    }
    return sum;
}

/// What the slice's own affine says that it shows, at each of the depths.
test::Values expected(const vf::Volume& volume, const vf::Volume& slice, const test::Values& depths,
                      vf::Slice::Mode mode, double fill) {
    const vf::Geometry to_volume{
        vf::product(vf::inverse(volume.info().geometry.affine).value(), slice.info().geometry.affine)};
    test::Values values;
    test::for_each_voxel(slice.extent(), [&](const vf::Index& at) {
        double most = -HUGE_VAL, least = HUGE_VAL, sum = 0, count = 0;
        for (const double depth : depths) {
            const double value = blend_at(
                volume, to_volume.to_world({static_cast<double>(at.x), static_cast<double>(at.y), depth}));
            if (std::isnan(value)) continue;
            most = std::max(most, value), least = std::min(least, value), sum += value, ++count;
        }
        values.push_back(count == 0 ? fill : std::array{most, least, sum / count}.at(static_cast<int>(mode)));
    });
    return values;
}

TEST_CASE("a slice shows what lies at its pixels, and the same in any bricks") {
    test::Random random(1);
    for (const auto& sample : test::sample_of({int16, float32}, int16, uint8)) {
        const test::Schedule& schedule = sample.first;
        const vf::PixelType type = sample.second;
        CAPTURE(schedule.name);
        const vf::Volume volume = test::noise({{83, 70, 41}, type, leaning}, random);
        const vf::Slice step{{0.3, -0.5, 0.8},
                             vf::Point::vox(40.3, 33.1, 19.7),
                             {},
                             0.83_mm,
                             {},
                             {},
                             {},
                             vf::Interpolation::linear,
                             7};
        const vf::Volume slice = vf::Pipeline(step)(volume, schedule.options);
        CHECK(test::largest_difference(test::values_of(slice), expected(volume, slice, {0}, {}, 7)) <
              (type == float32 ? 0.01 : 0.55));
        vf::RunOptions tight = schedule.options;
        tight.memory = 100'000;
        tight.host_memory = vf::HostMemory::copy;
        CHECK(test::same_bytes(slice, vf::Pipeline(step)(volume, tight)));
    }
}

TEST_CASE("a slab folds the samples that lie within the volume") {
    test::Random random(2);
    const vf::Volume volume =
        test::noise({{37, 30, 21}, float32, vf::Geometry::from_spacing({1, 1, 1})}, random);
    for (const test::Schedule& schedule : test::schedules()) {
        for (const auto mode : {vf::Slice::Mode::max, vf::Slice::Mode::min, vf::Slice::Mode::mean}) {
            const vf::Slice step{{0.31, 0.57, 0.83}, {}, {}, {}, 3_mm, mode};
            const vf::Volume slice = vf::Pipeline(step)(volume, schedule.options);
            const test::Values depths = mode == vf::Slice::Mode::mean
                                            ? test::Values{-1.0 / 3, 0, 1.0 / 3}
                                            : test::Values{-1.0 / 3, -1.0 / 6, 0, 1.0 / 6, 1.0 / 3};
            CHECK(test::largest_difference(test::values_of(slice), expected(volume, slice, depths, mode, 0)) <
                  0.01);
        }
    }
}

TEST_CASE("labels are drawn over a window in their own colours, as areas and as outlines") {
    const vf::Volume scan =
        test::filled({{40, 9, 1}, int16}, [](const vf::Index& at) { return 10 * at.x - 100; });
    vf::VolumeInfo info{.extent = {40, 9, 1}, .type = uint8, .content = vf::Content::labels};
    info.meaning.label_colours[3] = {200, 0, 100};
    const vf::Volume labels = test::filled(
        info, [](const vf::Index& at) { return at.x >= 10 && at.x < 35 && at.y >= 2 && at.y < 7 ? 3 : 0; });
    for (const test::Schedule& schedule : test::schedules()) {
        for (const bool outline : {false, true}) {
            const vf::Volume picture =
                (vf::Window{127.5, 255} | vf::Overlay{labels, 0.25, outline})(scan, schedule.options);
            REQUIRE(picture.info().content == vf::Content::colour);
            test::Values wanted;
            for (const double part : {200, 0, 100}) {
                test::for_each_voxel(info.extent, [&](const vf::Index& at) {
                    const bool is_inner = at.x > 10 && at.x < 34 && at.y > 2 && at.y < 6;
                    const double grey = std::clamp(test::value_at(scan, at), 0.0, 255.0);
                    const bool is_drawn = test::value_at(labels, at) != 0 && !(outline && is_inner);
                    wanted.push_back(is_drawn ? 0.75 * grey + 0.25 * part : grey);
                });
            }
            CHECK(test::largest_difference(test::values_of(picture), wanted) <= 0.5);
        }
    }
}

TEST_CASE("a viewer moves and turns its slice, and nothing is planned or allocated") {
    test::Random random(3);
    const vf::Device device = vf::Device::get_default();
    const vf::Volume scan = test::noise({{45, 37, 23}, int16, vf::Geometry::from_spacing({1, 1, 2})}, random);
    const vf::Texture texture(device, scan);
    const vf::Volume labels = vf::Pipeline(vf::Threshold{0.0})(scan);
    const vf::Texture label_texture(device, labels);
    int plans = 0;
    vf::RunOptions options;
    options.on_log = [&](const std::string& line) { plans += line.starts_with("planned") ? 1 : 0; };

    vf::Slice slice;
    vf::Window window{40, 40000};
    double opacity = 0.5;
    const auto steps = [&] {
        return slice | window | vf::Colormap{} | vf::Overlay{vf::as_source(label_texture), opacity};
    };
    SUBCASE("at its own size") {}
    SUBCASE("at the size of a screen") {
        slice.size = {64, 48};
    }
    const vf::Texture screen = steps()(texture);
    vf::Prepared view = steps().prepare(texture, screen, options).get();
    for (int frame = 1; frame <= 4; ++frame) {
        view.set(&vf::Slice::at, slice.at = vf::Point::mm(20.5 + frame, 17.25, 7.1 * frame));
        if (slice.size) view.set(&vf::Slice::normal, slice.normal = {0.4 * frame, 0.3, 1});
        view.set(&vf::Window::level, window.level = 1000 * frame);
        view.set(&vf::Overlay::opacity, opacity = 0.2 * frame);
        {
            const test::driver::Watch watch;
            view.run(texture, screen);
            CHECK(watch.allocations().size() == (test::maps_textures(device) ? 3 : 0));  // one a texture
        }
        const vf::Volume plain = steps()(scan);
        CHECK(test::same_bytes(screen.read().get(), plain));
    }
    CHECK(plans == 1);
}

TEST_CASE("the affine of a prepared slice follows its point") {
    test::Random random(4);
    const auto scan = vf::as_source(test::noise({{20, 20, 20}, int16, leaning}, random));
    const auto first = std::make_shared<vf::VolumeSink>();
    const auto second = std::make_shared<vf::VolumeSink>();
    vf::Prepared view = vf::Pipeline(vf::Slice{{}, {}, vf::PictureSize{5, 7}}).prepare(scan, first).get();
    view.set(&vf::Slice::at, vf::Point::mm(3, -12, 20));
    view.run(scan, second);
    const vf::Vec3<double> middle = second->volume().info().geometry.to_world({2, 3, 0});
    CHECK(test::largest_difference({middle.x, middle.y, middle.z}, {3, -12, 20}) < 1e-9);
}

}  // namespace slices
