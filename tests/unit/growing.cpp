#include <doctest/doctest.h>

#include <cmath>
#include <deque>

#include "driver/watch.hpp"
#include "support/budgets.hpp"

namespace growing {

using enum vf::PixelType;
using test::Values;

/// By a queue of the voxels that have risen, in doubles.
Values reconstructed(const vf::Volume& limits, const vf::Volume& marker, bool erode, int connectivity) {
    const vf::Extent extent = limits.extent();
    const double sign = erode ? -1 : 1;
    const int most_axes = connectivity == 6 ? 1 : connectivity == 18 ? 2 : 3;
    const Values limit = test::values_of(limits);
    Values value = test::values_of(marker);
    std::deque<vf::Index> queue;
    const auto place = [&](const vf::Index& at) { return (at.z * extent.y + at.y) * extent.x + at.x; };
    test::for_each_voxel(extent, [&](const vf::Index& at) {
        double& own = value[place(at)];
        own = std::isnan(limit[place(at)])
                  ? NAN
                  : std::min(std::isnan(own) ? -HUGE_VAL : sign * own, sign * limit[place(at)]);
        queue.push_back(at);
    });
    for (; !queue.empty(); queue.pop_front()) {
        test::for_each_voxel({3, 3, 3}, [&, at = queue.front()](vf::Index step) {
            step = step - vf::Index{1, 1, 1};
            const auto axes = step.x * step.x + step.y * step.y + step.z * step.z;
            if (axes > most_axes || !limits.info().whole().contains({at + step, {1, 1, 1}})) return;
            const double raised = std::min(value[place(at)], sign * limit[place(at + step)]);
            if (!(raised > value[place(at + step)])) return;
            value[place(at + step)] = raised;
            queue.push_back(at + step);
        });
    }
    for (double& own : value) own *= sign;
    return value;
}

/// A corridor that winds through every other row of every other slice.
vf::Volume serpent(const vf::Extent& extent) {
    return test::filled({extent, uint8}, [&](const vf::Index& at) {
        if (at.z % 2 == 1) return at.x == 0 && at.y == (at.z % 4 == 1 ? extent.y - 1 : 0) ? 200 : 0;
        return at.y % 2 == 0 || at.x == (at.y % 4 == 1 ? extent.x - 1 : 0) ? 200 : 0;
    });
}

struct Rounds {
    vf::Volume output;
    std::int64_t bricks = 0;
    std::int64_t rounds = 0;
    std::int64_t visits = 0;
};

Rounds rounds_of(const vf::Pipeline& pipeline, const vf::Volume& input, vf::RunOptions options) {
    Rounds run;
    options.on_log = [&](const std::string& line) {
        const auto before = [&](const char* word, std::int64_t& number) {
            const std::size_t end = line.find(word);
            if (line.starts_with("reconstruct") && end != std::string::npos && run.rounds * run.visits == 0)
                number = std::stoll(line.substr(line.rfind(' ', end - 1)));
        };
        before(" brick(s)", run.bricks);
        before(" round(s)", run.rounds);
        before(" visit(s)", run.visits);
    };
    run.output = pipeline(input, options);
    return run;
}

TEST_CASE("reconstruction equals a plain queue, for every connectivity, both ways and in bricks") {
    test::Random random(1);
    for (const auto& [schedule, type] : test::sample_of({uint8, float32}, int16, uint16)) {
        for (const int connectivity : {6, 18, 26}) {
            if (connectivity == 18 && type != uint8 && !test::is_long()) continue;
            const bool erode = random() % 2 == 0;
            const vf::VolumeInfo info{test::random_extent(random, {30, 20, 20}) + vf::Extent{50, 15, 15},
                                      type};
            const std::string& on = schedule.name;
            INFO(on, " ", to_string(info.type), " ", connectivity, " ", erode, " ", to_string(info.extent));
            const vf::Volume limits = test::noise(info, random);
            const double nothing =
                is_integer(type) ? (erode ? highest_value(type) : lowest_value(type)) : NAN;
            const vf::Volume marker = test::filled(info, [&](const vf::Index& at) {
                return random() % 3000 == 0 ? test::value_at(limits, at) : nothing;
            });
            const vf::Pipeline step = vf::Reconstruct{marker, erode, connectivity};
            CHECK(test::values_of(step(limits, schedule.options)) ==
                  reconstructed(limits, marker, erode, connectivity));
            CHECK(test::is_same_in_bricks(step, limits, schedule.options));
        }
    }
}

TEST_CASE(
    "a marker runs along a path that crosses every brick, and only the bricks around it are revisited") {
    const vf::Volume path = serpent({70, 33, 17});
    const vf::Volume marker =
        test::filled(path.info(), [](const vf::Index& at) { return at == vf::Index{} ? 150 : 0; });
    const vf::Pipeline step = vf::Reconstruct{marker};
    const vf::Volume expected =
        test::filled(path.info(), [&](const vf::Index& at) { return 0.75 * test::value_at(path, at); });
    for (test::Schedule schedule : test::pointer_schedules()) {
        INFO(schedule.name);
        const Rounds whole = rounds_of(step, path, schedule.options);
        CHECK(test::same_bytes(whole.output, expected));

        schedule.options.memory = test::least_budget(step, path, schedule.options);
        schedule.options.host_memory = vf::HostMemory::copy;
        const Rounds cut = rounds_of(step, path, schedule.options);
        CHECK(test::same_bytes(cut.output, expected));
        CHECK(cut.bricks >= 30);
        CHECK(cut.rounds >= 30);
        CHECK(2 * cut.visits < cut.rounds * cut.bricks);
    }
}

TEST_CASE("nothing spreads through NaN, which stays") {
    const vf::VolumeInfo info{{7, 1, 1}, float32};
    const vf::Volume limits = test::volume_of(info, {5, 4, 6, NAN, 9, -HUGE_VAL, 3});
    const vf::Volume marker = test::volume_of(info, {5, NAN, 0, 7, -1, NAN, 2});
    const vf::Volume found = vf::Pipeline(vf::Reconstruct{marker})(limits);
    CHECK(test::same_bytes(found, test::volume_of(info, {5, 4, 4, NAN, -1, -HUGE_VAL, 2})));
}

TEST_CASE(
    "a marker of another type loses nothing, one that passes the volume is cut down, and one frame serves "
    "all") {
    const vf::Volume limits = test::volume_of({{4, 1, 1}, uint8, {}, 2}, {9, 3, 9, 9, 0, 200, 200, 2});
    const vf::Volume marker = test::volume_of({{4, 1, 1}, float32}, {-1, -1, 7.5, -1});
    CHECK(test::values_of(vf::Pipeline(vf::Reconstruct{marker})(limits)) ==
          Values{3, 3, 7.5, 7.5, 0, 7.5, 7.5, 2});

    std::string warned;
    const vf::Volume high = test::volume_of({{4, 1, 1}, uint8}, {0, 0, 0, 255});
    const vf::Volume found = vf::Pipeline(vf::Reconstruct{high})(
        limits, {.on_warning = [&](const std::string& text) { warned = text; }});
    CHECK(test::values_of(found) == Values{3, 3, 9, 9, 0, 2, 2, 2});
    CHECK(warned.find("above the volume") != std::string::npos);

    CHECK_REFUSED(vf::VolumeError, "another grid",
                  vf::Pipeline(vf::Reconstruct{vf::Volume({5, 1, 1}, uint8)})(limits));
    CHECK_REFUSED(vf::ArgumentError, "6, 18 or 26", vf::Pipeline(vf::Reconstruct{high, false, 8})(limits));
}

TEST_CASE(
    "a loop that is cancelled stops, and one whose device has little memory goes on in smaller bricks") {
    const vf::Volume path = serpent({70, 33, 17});
    const vf::Volume marker =
        test::filled(path.info(), [](const vf::Index& at) { return at == vf::Index{} ? 200 : 0; });
    const vf::Pipeline step = vf::Reconstruct{marker};
    int asked = 0;
    vf::RunOptions options{.host_memory = vf::HostMemory::copy, .memory = test::least_budget(step, path, {})};
    options.should_cancel = [&] { return ++asked > 400; };
    CHECK_THROWS_AS(step(path, options), vf::Cancelled);

    const test::driver::Watch watch(path.info().bytes() / 2);
    CHECK(test::same_bytes(step(path), path));
    CHECK(watch.refusals() > 0);
}

}  // namespace growing
