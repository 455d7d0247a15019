#include <doctest/doctest.h>

#include <cmath>
#include <deque>

#include "support/budgets.hpp"
#include "volfilter/extend.hpp"

namespace regions {

using enum vf::PixelType;
using test::Values;

/// By a queue, from the voxels that are both open and seeds.
template <class IsOpen, class IsSeed>
Values flooded(const vf::Volume& volume, int connectivity, IsOpen is_open, IsSeed is_seed) {
    const vf::Extent extent = volume.extent();
    const Values values = test::values_of(volume);
    Values mask(values.size());
    std::deque<vf::Index> queue;
    const auto enter = [&](const vf::Index& at) {
        const auto place = (at.z * extent.y + at.y) * extent.x + at.x;
        if (mask[place] != 0 || !is_open(values[place])) return;
        mask[place] = 1;
        queue.push_back(at);
    };
    test::for_each_voxel(extent, [&](const vf::Index& at) {
        if (is_seed(at, values[(at.z * extent.y + at.y) * extent.x + at.x])) enter(at);
    });
    const int most_axes = connectivity == 6 ? 1 : connectivity == 18 ? 2 : 3;
    for (; !queue.empty(); queue.pop_front()) {
        test::for_each_voxel({3, 3, 3}, [&, at = queue.front()](vf::Index step) {
            step = step - vf::Index{1, 1, 1};
            const auto axes = step.x * step.x + step.y * step.y + step.z * step.z;
            if (axes <= most_axes && volume.info().whole().contains({at + step, {1, 1, 1}})) enter(at + step);
        });
    }
    return mask;
}

vf::Point point_of(const vf::Index& at) {
    return vf::Point::vox(static_cast<double>(at.x), static_cast<double>(at.y), static_cast<double>(at.z));
}

/// Noise from 0 to 99, with a cube of zeros around `seed`.
vf::Volume noise_around(const vf::Index& seed, const vf::VolumeInfo& info, test::Random& random) {
    return test::filled(info, [&](const vf::Index& at) {
        return vf::Region{seed, {1, 1, 1}}.grown({2, 2, 2}).contains({at, {1, 1, 1}}) ? 0 : random() % 100;
    });
}

TEST_CASE("a grown region equals a plain queue's, where paths barely connect, and in bricks") {
    test::Random random(1);
    for (const auto& [schedule, type] : test::sample_of({uint8, float32}, int16, uint16)) {
        for (const auto& [connectivity, high] : {std::pair{6, 34}, {18, 15}, {26, 11}}) {
            if (connectivity == 18 && type != uint8 && !test::is_long()) continue;
            const vf::VolumeInfo info{test::random_extent(random, {30, 10, 10}) + vf::Extent{120, 30, 30},
                                      type};
            const std::string& on = schedule.name;
            const int neighbours = connectivity;
            INFO(on, " ", to_string(info.type), " ", neighbours, " ", to_string(info.extent));
            const vf::Index seed = test::random_extent(random, info.extent) - vf::Index{1, 1, 1};
            const vf::Volume volume = noise_around(seed, info, random);
            const Values expected = flooded(
                volume, connectivity, [most = high](double value) { return value <= most; },
                [&](const vf::Index& at, double) { return at == seed; });
            const vf::Pipeline step = vf::Grow{point_of(seed), {{-0.5, high + 0.5}}, connectivity};
            CHECK(test::values_of(step(volume, schedule.options)) == expected);
            CHECK(test::is_same_in_bricks(step, volume, schedule.options));
            if (schedule.options.path != vf::Path::texture) continue;
            const vf::Texture texture(vf::Device::get_default(), volume);
            CHECK(test::values_of(step(texture, schedule.options).read().get()) == expected);
        }
    }
}

TEST_CASE("a region passes from tile to tile by an edge or a corner only if those are neighbours") {
    const vf::Index seed{63, 15, 15};
    for (const test::Schedule& schedule : test::pointer_schedules()) {
        for (const vf::Index& step : {vf::Index{1, 1, 1}, {1, 0, 1}, {0, 1, 1}, {1, -1, 0}, {1, 0, 0}}) {
            const vf::Volume pair = test::filled({{70, 20, 20}, uint8}, [&](const vf::Index& at) {
                return at == seed || at == seed + step ? 1 : 0;
            });
            const auto axes = step.x * step.x + step.y * step.y + step.z * step.z;
            for (const auto& [connectivity, most_axes] : {std::pair{6, 1}, {18, 2}, {26, 3}}) {
                for (const vf::Index& from : {seed, seed + step}) {
                    const vf::Pipeline grow = vf::Grow{point_of(from), {{1, 1}}, connectivity};
                    CHECK(test::same_bytes(grow(pair, schedule.options), pair) == (axes <= most_axes));
                }
            }
        }
    }
}

TEST_CASE("a region follows a corridor that winds through every tile, fills a volume, and can be cancelled") {
    const vf::VolumeInfo info{{200, 49, 49}, uint8};
    const vf::Volume path = test::filled(info, [&](const vf::Index& at) {
        if (at.z % 8 != 0) return at.x == 0 && at.y == (at.z % 16 < 8 ? 48 : 0) ? 1 : 0;
        return at.y % 2 == 0 || at.x == (at.y % 4 == 1 ? 199 : 0) ? 1 : 0;
    });
    const vf::VolumeInfo wide{{130, 130, 100}, uint8};
    for (test::Schedule schedule : test::pointer_schedules()) {
        const vf::Pipeline step = vf::Grow{{}, {{1, 1}}};
        CHECK(test::same_bytes(step(path, schedule.options), path));
        const vf::Volume all =
            vf::Pipeline(vf::Grow{vf::Point::vox(70, 70, 50), {{0, 0}}})(vf::Volume(wide), schedule.options);
        CHECK(std::count(all.data<std::uint8_t>(), all.data<std::uint8_t>() + wide.bytes(), 1) ==
              voxel_count(wide.extent));
        schedule.options.should_cancel = [] { return true; };
        CHECK_THROWS_AS(step(path, schedule.options), vf::Cancelled);
    }
}

TEST_CASE("a prepared grow takes a new seed and range, and plans nothing") {
    const vf::VolumeInfo info{{90, 40, 20}, uint8};
    const vf::Volume bands = test::filled(info, [](const vf::Index& at) { return at.x / 10 % 3; });
    const vf::Device device = vf::Device::get_default();
    const vf::Texture scan = vf::load_texture(device, vf::as_source(bands));
    const vf::Texture mask = vf::Texture::allocate(device, info);
    int plans = 0;
    const vf::RunOptions options{
        .on_log = [&](const std::string& line) { plans += line.starts_with("planned") ? 1 : 0; }};
    vf::Prepared click = vf::Pipeline(vf::Grow{{}, {{0, 0}}}).prepare(scan.info(), options).get();
    for (const std::int64_t first : {10, 70, 40}) {
        click.set(&vf::Grow::seed, point_of({first + 15, 30, 17}));
        click.set(&vf::Grow::range, vf::Grow::Range{1, 2});
        click.run(scan, mask);
        CHECK(test::same_bytes(mask.read().get(), test::filled(info, [&](const vf::Index& at) {
                                   return at.x >= first && at.x < first + 20 ? 1 : 0;
                               })));
    }
    CHECK(plans == 1);
    click.set(&vf::Grow::range, vf::Grow::Range{0, 1});
    CHECK_REFUSED(vf::VolumeError, "the value at the seed, 2,", click.run(scan, mask));
}

/// Counts its launches, for which it asks only one voxel.
struct Glance final : vf::Reduction {
    vf::Region needs(std::size_t /*input*/, const vf::Region& /*output*/) const override {
        return {{}, {1, 1, 1}};
    }
    Partial run(const vf::Launch& /*launch*/) const override { return {}; }
    void merge(std::int64_t /*time*/, std::int64_t /*channel*/, const Partial& /*partial*/) override {
        ++launches;
    }

    int launches = 0;
};

struct Glancing {
    std::shared_ptr<Glance> glance;

    static void declare(vf::Declaration<Glancing>& step) { step.name = "glance"; }
    vf::Node lower(vf::Graph& graph, const vf::Node& input) const {
        graph.reduce(glance, {input});
        return input;
    }
};

TEST_CASE("a reduction that reads one voxel, as the check of a seed does, takes one launch") {
    const auto glance = std::make_shared<Glance>();
    vf::Pipeline(Glancing{glance}).measure(vf::Volume({20, 20, 20}, uint8));
    CHECK(glance->launches == 1);
}

TEST_CASE("each frame is grown by itself, a part can be asked for, and 64-bit values are exact") {
    const vf::Volume series =
        test::volume_of({{4, 1, 1}, uint8, {}, 3}, {5, 5, 0, 5, 5, 0, 5, 5, 0, 5, 5, 0});
    std::string warned;
    const vf::RunOptions options{.on_warning = [&](const std::string& text) { warned = text; }};
    const vf::Pipeline step = vf::Grow{vf::Point::vox(1, 0, 0), {{5, 5}}};
    CHECK(test::values_of(step(series, options)) == Values{1, 1, 0, 0, 0, 0, 0, 0, 0, 1, 1, 0});
    CHECK(warned.find("in 1 of 3 frames") != std::string::npos);
    CHECK(test::values_of(step(series, {.region = vf::Region{{1, 0, 0}, {2, 1, 1}}})) ==
          Values{1, 0, 0, 0, 1, 1});

    constexpr std::int64_t large = (std::int64_t{1} << 60) + 1;
    const std::array<std::int64_t, 4> ids{large - 1, large, large, large + 1};
    const vf::Pipeline one_id = vf::Grow{vf::Point::vox(1, 0, 0), {{large, large}}};
    CHECK(test::values_of(one_id(vf::Volume::view(ids.data(), {4, 1, 1}))) == Values{0, 1, 1, 0});
}

TEST_CASE("hysteresis equals a plain queue's, in bricks too") {
    test::Random random(2);
    for (const test::Schedule& schedule : test::pointer_schedules()) {
        for (const auto& [connectivity, low] : {std::pair{6, 72}, {18, 88}, {26, 91}}) {
            const vf::Volume volume = noise_around({}, {{75, 30, 21}, uint8}, random);
            const vf::Pipeline step = vf::Hysteresis{static_cast<double>(low), 98, connectivity};
            CHECK(test::values_of(step(volume, schedule.options)) ==
                  flooded(
                      volume, connectivity, [least = low](double value) { return value > least; },
                      [](const vf::Index&, double value) { return value > 98; }));
            CHECK(test::is_same_in_bricks(step, volume, schedule.options));
        }
    }
}

TEST_CASE("h-maxima hold at the ends of a type, beside NaN and infinity, and not in a flat volume") {
    const auto peaks = [](vf::PixelType type, double height, const Values& values) {
        const vf::Volume row = test::volume_of({{std::ssize(values), 1, 1}, type}, values);
        return test::values_of(vf::Pipeline(vf::HMaxima{height})(row));
    };
    CHECK(peaks(uint8, 4.5, {3, 0, 9, 9, 4, 255, 251, 254}) == Values{0, 0, 1, 1, 0, 1, 0, 0});
    CHECK(peaks(uint8, 255, {0, 255, 0}) == Values{0, 1, 0});
    CHECK(peaks(uint8, 1e9, {0, 255, 0}) == Values{0, 0, 0});
    CHECK(peaks(uint8, 1, {7, 7, 7}) == Values{0, 0, 0});
    CHECK(peaks(int32, 4294967295, {-2147483648, 2147483647, 2147483646}) == Values{0, 1, 0});
    CHECK(peaks(float32, 2, {0, 5, NAN, 6, 5, HUGE_VAL, 1, -HUGE_VAL}) == Values{0, 1, 0, 0, 0, 1, 0, 0});
    CHECK(peaks(float32, 1000, {-2000, 1e-5, -2000}) == Values{0, 1, 0});
}

}  // namespace regions
