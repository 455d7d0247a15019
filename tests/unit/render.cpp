#include <doctest/doctest.h>

#include <algorithm>
#include <cmath>
#include <numbers>

#include "support/budgets.hpp"

using namespace vf::literals;

namespace {

using Mode = vf::Render::Mode;
using Place = vf::Vec3<double>;

double inner(const Place& a, const Place& b) {
    return a.x * b.x + a.y * b.y + a.z * b.z;
}

/// Anisotropic, oblique, sheared and mirrored, about the world's origin.
vf::VolumeInfo awkward_grid(vf::PixelType type) {
    vf::VolumeInfo info{{66, 57, 44}, type};
    info.geometry =
        vf::Geometry::from_affine({{{-0.8, 0.2, 0.3, 0}, {0.15, 0.9, -0.2, 0}, {0.1, 0.1, 1.2, 0}}});
    const Place centre = info.geometry.to_world({32.5, 28, 21.5});
    for (int row = 0; row < 3; ++row) info.geometry.affine[row][3] = -centre[row];
    return info;
}

vf::Volume drawn_on(const vf::VolumeInfo& info, const std::function<double(const Place&)>& value) {
    return test::filled(info, [&](const vf::Index& at) {
        const double exact = value(info.geometry.to_world({1.0 * at.x, 1.0 * at.y, 1.0 * at.z}));
        return vf::is_integer(info.type) ? std::rint(exact) : exact;
    });
}

constexpr Place ball_centre{3, -2, 4};
constexpr double ball_radius = 16;

/// From 120 at the centre to 0 at the radius, as a parabola.
double soft_ball(const Place& at) {
    const Place offset = at - ball_centre;
    return 120 * std::max(1 - inner(offset, offset) / (ball_radius * ball_radius), 0.0);
}

/// How far a pixel's ray passes from the ball's centre, by the picture's own place in the world.
double miss_of(const vf::Volume& picture, const vf::Index& pixel, double distance) {
    const vf::Geometry& geometry = picture.info().geometry;
    const Place point = geometry.to_world({1.0 * pixel.x, 1.0 * pixel.y, 0});
    const double pixels = distance / geometry.spacing().z;
    const Place eye =
        distance > 0
            ? geometry.to_world({(picture.extent().x - 1) / 2.0, (picture.extent().y - 1) / 2.0, -pixels})
            : geometry.to_world({1.0 * pixel.x, 1.0 * pixel.y, -1});
    const Place along = point - eye;
    const Place offset = ball_centre - point;
    return std::sqrt(
        std::max(inner(offset, offset) - std::pow(inner(offset, along), 2) / inner(along, along), 0.0));
}

auto samples() {
    return test::sample_of({vf::PixelType::uint8, vf::PixelType::float32}, vf::PixelType::int16,
                           vf::PixelType::uint8);
}

vf::Render small_view(Mode mode) {
    return {.mode = mode, .azimuth = 33_deg, .elevation = 339_deg, .size = {45, 38}, .zoom = 1.7};
}

/// From a texture where the schedule samples, since only then does a rendering.
vf::Volume rendered(const vf::Render& render, const vf::Volume& volume, const test::Schedule& schedule) {
    if (schedule.options.path != vf::Path::texture) return vf::Pipeline(render)(volume, schedule.options);
    const vf::Device device =
        schedule.options.devices.empty() ? vf::Device::get_default() : schedule.options.devices[0];
    return vf::Pipeline(render)(vf::load_texture(device, vf::as_source(volume)), schedule.options)
        .read()
        .get();
}

/// With no light, so that the colour is the transfer function's own.
vf::Transfer unlit(vf::Transfer transfer) {
    transfer.ambient = 1;
    transfer.diffuse = transfer.specular = 0;
    return transfer;
}

vf::Volume specks(const vf::VolumeInfo& info, test::Random& random) {
    return test::filled(info, [&](const vf::Index&) {
        return test::between(random, 0, 400) == 0 ? test::between(random, 60, 120) : 0;
    });
}

}  // namespace

TEST_CASE("projections and X-rays of a ball equal their formulas") {
    for (const auto& sample : samples()) {
        const test::Schedule& schedule = sample.first;
        const vf::PixelType type = sample.second;
        const vf::Volume ball = drawn_on(awkward_grid(type), soft_ball);
        for (const double distance : {0.0, 70.0}) {
            INFO(schedule.name, " ", vf::to_string(type), " from ", distance);
            vf::Render render = small_view(Mode::mip);
            if (distance > 0) render.distance = vf::mm(distance);
            const vf::Volume mip = rendered(render, ball, schedule);
            render.mode = Mode::xray;
            const vf::Volume xray = rendered(render, ball, schedule);
            double off_maximum = 0;
            double off_integral = 0;
            test::for_each_voxel(mip.extent(), [&](const vf::Index& pixel) {
                const double miss = miss_of(mip, pixel, distance);
                const double left = std::max(1 - miss * miss / (ball_radius * ball_radius), 0.0);
                // Interpolation rounds off the kink at the rim.
                if (std::abs(miss - ball_radius) > 1.5)
                    off_maximum = std::max(off_maximum, std::abs(test::value_at(mip, pixel) - 120 * left));
                off_integral = std::max(off_integral, std::abs(test::value_at(xray, pixel) -
                                                               160 * ball_radius * std::pow(left, 1.5)));
            });
            CHECK(off_maximum < 0.01 * 120);
            CHECK(off_integral < 0.015 * 160 * ball_radius);
        }
    }
}

TEST_CASE("skipping empty space loses no speck") {
    test::Random random(5);
    for (const auto& sample : samples()) {
        const test::Schedule& schedule = sample.first;
        const vf::PixelType type = sample.second;
        INFO(schedule.name, " ", vf::to_string(type));
        // Each ray runs through the centres of a row of voxels, from the front.
        const vf::VolumeInfo info{{139, 37, 21}, type, vf::Geometry::from_spacing({1, 1, 1})};
        const vf::Volume volume = specks(info, random);
        vf::Render render{
            .mode = Mode::mip, .view = vf::Render::Side::anterior, .size = {139, 21}, .pixel = 1_mm};
        const vf::Volume mip = rendered(render, volume, schedule);
        render.mode = Mode::xray;
        const vf::Volume xray = rendered(render, volume, schedule);
        render.mode = Mode::shaded;
        render.transfer = unlit({{{0, 0}, {120, 1 - std::exp(-0.02)}}});
        render.opacity = 50;  // an extinction of nearly value / 120
        const vf::Volume shaded = rendered(render, volume, schedule);
        test::Values errors(3);
        test::for_each_voxel(mip.extent(), [&](const vf::Index& pixel) {
            double greatest = 0;
            double sum = 0;
            for (std::int64_t y = 0; y < 37; ++y) {
                const double value = test::value_at(volume, {138 - pixel.x, y, 20 - pixel.y});
                greatest = std::max(greatest, value);
                sum += value;
            }
            errors[0] = std::max(errors[0], std::abs(test::value_at(mip, pixel) - greatest));
            errors[1] = std::max(errors[1], std::abs(test::value_at(xray, pixel) - sum));
            errors[2] = std::max(errors[2],
                                 std::abs(test::value_at(shaded, pixel) - 255 * (1 - std::exp(-sum / 120))));
        });
        // A sampler gives floats of about 1, from which 16 bits are scaled back.
        const bool is_sampled = schedule.options.path == vf::Path::texture;
        CHECK(errors[0] <= (is_sampled ? 0.01 : 0));
        CHECK(errors[1] <= (is_sampled ? 2 : 0));
        CHECK(errors[2] < 1.5);
    }
}

TEST_CASE("skipping empty space changes no pixel at any angle") {
    test::Random random(6);
    const vf::Volume volume = specks(awkward_grid(vf::PixelType::uint8), random);
    for (const test::Schedule& schedule : test::pointer_schedules()) {
        for (int view = 0; view < 6; ++view) {
            vf::Render render = small_view(Mode::shaded);
            render.azimuth = vf::Angle::from_degrees(67.0 * view);
            render.perspective = view % 2 == 1;
            if (view > 3) render.step = vf::mm(2.5 * view - 8);
            render.transfer = vf::Transfer{{{0, 0}, {10, 0}, {120, 0.9}}};
            const vf::Volume skipping = rendered(render, volume, schedule);
            // Slabs have other blocks, and so skip other samples.
            CHECK(test::same_bytes(
                skipping, test::run_within(test::least_budget(render, volume, schedule.options), render,
                                           volume, schedule.options)
                              .output));
            CHECK(std::ranges::max(test::values_of(skipping)) > 50);
        }
    }
}

TEST_CASE("a rendering has the same bytes in slabs") {
    test::Random random(7);
    vf::VolumeInfo info = awkward_grid(vf::PixelType::float32);
    const vf::Volume volume = drawn_on(info, [&](const Place& at) {
        return test::between(random, 0, 3000) == 0
                   ? NAN
                   : soft_ball(at) * (1 + 0.01 * test::between(random, 0, 30)) - 3;
    });
    info.type = vf::PixelType::uint8;
    const vf::Volume labels = drawn_on(info, [](const Place& at) {
        return inner(at, at) > 80 ? 0 : at.x > 0 ? 1 : 2;
    });
    for (const test::Schedule& schedule : test::pointer_schedules()) {
        for (const Mode mode : {Mode::mip, Mode::xray, Mode::shaded}) {
            INFO(schedule.name, " ", static_cast<int>(mode));
            vf::Render render = small_view(mode);
            render.turn = 3;
            if (mode == Mode::shaded) render.labels = labels;
            render.clip = {{{1, 1, 1}, vf::Point::mm(6, 6, 6)}};
            CHECK(test::is_same_in_bricks(render, volume, schedule.options));
            render.turn = 1;
            render.elevation = {};
            render.distance = 12_mm;  // within the volume, so that some rays rise and some fall
            CHECK(test::is_same_in_bricks(render, volume, schedule.options));
            CHECK(test::least_budget(render, volume, schedule.options) <
                  (mode == Mode::shaded ? 4 : 1) * volume.info().bytes());
        }
    }
}

TEST_CASE("layers are composited from front to back, at any step") {
    // Along y: 10 mm of red at the front, and then 20 mm of blue.
    const vf::VolumeInfo info{{5, 600, 5}, vf::PixelType::uint8, vf::Geometry::from_spacing({4, 0.05, 4})};
    const vf::Volume layers = test::filled(info, [](const vf::Index& at) { return at.y >= 400 ? 100 : 200; });
    vf::Render render{.view = vf::Render::Side::anterior, .size = {1, 1}, .background = {{0, 255, 0}}};
    render.transfer = unlit({{{100, 0.1}, {200, 0.05}}, {{100, 1, 0, 0}, {200, 0, 0, 1}}});
    const double past_red = std::pow(0.9, 10);
    const double past_blue = std::pow(0.95, 20);
    for (const double step : {0.02, 0.07, 0.2}) {
        render.step = vf::mm(step);
        const test::Values expected{255 * (1 - past_red), 255 * past_red * past_blue,
                                    255 * past_red * (1 - past_blue)};
        CHECK(test::largest_difference(test::values_of(vf::Pipeline(render)(layers)), expected) < 1.5);
    }
}

TEST_CASE("a thin shell draws no rings") {
    const vf::Volume ball = drawn_on(awkward_grid(vf::PixelType::float32), soft_ball);
    vf::Render render = small_view(Mode::shaded);
    render.transfer = unlit({{{59.9, 0}, {60, 0.02}, {60.1, 0}}});  // a fiftieth of a voxel thick
    render.opacity = 1000;
    const vf::Volume picture = vf::Pipeline(render)(ball);
    const double radius = ball_radius / std::numbers::sqrt2;
    const double thickness = 0.1 / (240 * radius / (ball_radius * ball_radius));
    double error = 0;
    test::for_each_voxel(picture.extent(), [&](const vf::Index& pixel) {
        const double share = miss_of(picture, pixel, 0) / radius;
        if (share > 0.8) return;
        const double depth = 2 * 20.1 * thickness / std::sqrt(1 - share * share);
        error =
            std::max(error, std::abs(test::value_at(picture, pixel) / (255 * (1 - std::exp(-depth))) - 1));
    });
    CHECK(error < 0.06);
}

TEST_CASE("a prepared rendering plans nothing for a new camera, and sees new voxels") {
    vf::Volume volume = drawn_on(awkward_grid(vf::PixelType::uint8),
                                 [](const Place& at) { return at.x > 10 ? soft_ball(at) : 0; });
    for (const Mode mode : {Mode::mip, Mode::shaded}) {
        vf::Render render = small_view(mode);
        const vf::Volume screen = vf::Pipeline(render)(volume);
        int plans = 0;
        vf::RunOptions options;
        options.on_log = [&](const std::string& line) { plans += line.starts_with("planned") ? 1 : 0; };
        vf::Prepared view = vf::Pipeline(render).prepare(volume, screen, options).get();
        view.set(&vf::Render::azimuth, render.azimuth = 100_deg);
        view.set(&vf::Render::zoom, render.zoom = 1.2);
        view.run(volume, screen);
        CHECK(test::same_bytes(screen, vf::Pipeline(render)(volume)));

        const test::Values before = test::values_of(screen);
        std::fill_n(volume.mutable_data<std::uint8_t>() + 66 * 57 * (mode == Mode::mip ? 3 : 40), 66 * 20,
                    120);
        view.run(volume, screen);
        CHECK(test::same_bytes(screen, vf::Pipeline(render)(volume)));
        CHECK(test::largest_difference(before, test::values_of(screen)) > 50);
        CHECK(plans == 1);
    }
}

TEST_CASE("every schedule shades a scan with labels alike") {
    vf::VolumeInfo info = awkward_grid(vf::PixelType::int16);
    const vf::Volume ball = drawn_on(info, [](const Place& at) { return 20 * soft_ball(at) - 1000; });
    info.type = vf::PixelType::uint8;
    vf::Render render = small_view(Mode::shaded);
    render.labels = drawn_on(info, [](const Place& at) { return inner(at, at) < 60 ? 3 : 0; });
    const test::Values own = test::values_of(rendered(render, ball, test::own_schedule()));
    CHECK(std::ranges::max(own) > 120);
    const auto from_texture =
        vf::Pipeline(render)(vf::load_texture(vf::Device::get_default(), vf::as_source(ball)));
    CHECK(test::largest_difference(test::values_of(from_texture.read().get()), own) <= 4);
    for (const test::Schedule& schedule : test::schedules())
        CHECK(test::largest_difference(test::values_of(rendered(render, ball, schedule)), own) <= 4);
}

TEST_CASE("a surface behind a veil has one colour, wherever the samples fall") {
    // The values rise by 150 for each step, so that most of the colours lie between two samples.
    const vf::VolumeInfo info{{24, 24, 24}, vf::PixelType::float32, vf::Geometry::from_spacing({2, 2, 2})};
    const vf::Volume slope =
        test::filled(info, [](const vf::Index& at) { return 300.0 * (12 - at.y) + 13.0 * at.x; });
    vf::Render render{.view = vf::Render::Side::anterior, .size = {40, 1}, .pixel = 1_mm};
    render.transfer =
        unlit({{{-600, 0}, {-500, 0.1}, {-400, 0}, {100, 0}, {200, 0.99}}, {{100, 0, 0, 0}, {400, 1, 1, 1}}});
    const test::Values coarse = test::values_of(vf::Pipeline(render)(slope));
    render.step = 0.02_mm;
    const test::Values fine = test::values_of(vf::Pipeline(render)(slope));
    CHECK(std::ranges::min(fine) > 50);
    CHECK(test::largest_difference(coarse, fine) <= 6);
}

TEST_CASE("unmarked labels are all seen, from a texture and in a region") {
    const vf::Volume labels = test::filled({{40, 20, 20}, vf::PixelType::uint8}, [](const vf::Index& at) {
        if (std::min({at.x, at.y, at.z}) < 4 || std::max({at.x - 20, at.y, at.z}) > 15) return 0.0;
        return at.x < 20 ? 1.0 : at.x < 28 ? 7.0 : 20.0;
    });
    vf::Render render;
    render.size = {40, 1};
    render.pixel = 1_vox;
    const vf::Pipeline pipeline(render);
    const auto texture = vf::load_texture(vf::Device::get_default(), vf::as_source(labels));
    const test::Values ivory = test::values_of(pipeline(texture).read().get());
    for (const int x : {10, 24, 32}) CHECK(ivory[x] > 80);
    CHECK(ivory[0] == 0);

    vf::RunOptions part;
    part.region = vf::Region{{}, {39, 1, 1}};
    const test::Values all = test::values_of(pipeline(labels));
    const test::Values some = test::values_of(pipeline(labels, part));
    for (int i = 0; i < 3 * 39; ++i) CHECK(some[i] == all[i / 39 * 40 + i % 39]);
}

TEST_CASE("pictures of an RGBA texture are colour") {
    vf::VolumeInfo info{{9, 8, 7}, vf::PixelType::uint8};
    const vf::Volume labels = test::filled(info, [](const vf::Index& at) { return at.x < 3 ? 1.0 : 0.0; });
    info.channels = 4;
    info.content = vf::Content::colour;
    vf::Volume rgba(info);
    std::fill_n(rgba.mutable_data<std::uint8_t>(), info.bytes(), 200);
    const auto texture = vf::load_texture(vf::Device::get_default(), vf::as_source(rgba));
    vf::Render render;
    render.size = {8, 8};
    for (const vf::Pipeline& steps :
         {vf::Pipeline(render), vf::Slice{} | vf::Colormap{}, vf::Slice{} | vf::Overlay{labels}}) {
        const vf::Volume picture = steps(texture).read().get();
        CHECK(picture.info().content == vf::Content::colour);
        CHECK(picture.info().channels == 3);
        CHECK(test::same_bytes(picture, steps(rgba)));
    }
}
