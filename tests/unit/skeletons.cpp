#include <doctest/doctest.h>

#include <algorithm>
#include <cmath>

#include "filters/skeleton/topology.hpp"
#include "support/budgets.hpp"

namespace skeletons {

using enum vf::PixelType;
using test::Values;

/// One label of a volume, with background around it.
struct Shape {
    Shape(const vf::Volume& volume, double label)
        : extent(volume.extent() + vf::Extent{2, 2, 2}), inside(voxel_count(extent)) {
        const Values values = test::values_of(volume);
        auto value = values.begin();
        test::for_each_voxel(volume.extent(), [&](const vf::Index& at) {
            inside[place(at + vf::Index{1, 1, 1})] = static_cast<char>(*value++ == label);
        });
    }

    std::int64_t place(const vf::Index& at) const { return (at.z * extent.y + at.y) * extent.x + at.x; }
    bool holds(const vf::Index& at) const {
        return (at.x | at.y | at.z) >= 0 && at.x < extent.x && at.y < extent.y && at.z < extent.z;
    }

    /// Of the object by 26 neighbours, or of the background by 6.
    int components(bool of_object) const {
        std::vector<char> seen(inside.size());
        int count = 0;
        test::for_each_voxel(extent, [&](const vf::Index& first) {
            std::vector<vf::Index> due;
            const auto join = [&](const vf::Index& at) {
                if (holds(at) && (inside[place(at)] != 0) == of_object &&
                    std::exchange(seen[place(at)], 1) == 0)
                    due.push_back(at);
            };
            join(first);
            count += due.empty() ? 0 : 1;
            while (!due.empty()) {
                const vf::Index at = due.back();
                due.pop_back();
                for (int i = 0; i < 27; ++i) {
                    const vf::Index step = vf::skeleton::step_to(i);
                    if (of_object || std::abs(step.x) + std::abs(step.y) + std::abs(step.z) == 1)
                        join(at + step);
                }
            }
        });
        return count;
    }

    /// Corners, less edges, plus faces, less cubes, of the union of the voxels.
    int euler() const {
        int sum = 0;
        test::for_each_voxel(extent - vf::Extent{1, 1, 1}, [&](const vf::Index& at) {
            unsigned block = 0;
            for (int i = 0; i < 8; ++i)
                block |= inside[place(at + vf::Index{i & 1, i >> 1 & 1, i >> 2})] << i;
            const auto any = [&](unsigned sharing) { return (block & sharing) != 0 ? 1 : 0; };
            sum +=
                any(0xff) - any(0x55) - any(0x33) - any(0x0f) + any(0x11) + any(0x05) + any(0x03) - any(0x01);
        });
        return sum;
    }

    std::array<int, 3> topology() const { return {components(true), components(false), euler()}; }

    vf::Extent extent;
    std::vector<char> inside;
};

/// The pieces among some of the 27 places that have one of `starts`. Places are joined across `axes` axes.
int pieces(std::uint32_t places, std::uint32_t starts, int axes) {
    int count = 0;
    for (; (places & starts) != 0; ++count) {
        std::vector due{std::countr_zero(places & starts)};
        for (places ^= 1U << due[0]; !due.empty();) {
            const int one = due.back();
            due.pop_back();
            for (std::uint32_t left = places; left != 0; left &= left - 1) {
                const int other = std::countr_zero(left);
                const int x = one % 3 - other % 3;
                const int y = one / 3 % 3 - other / 3 % 3;
                const int z = one / 9 - other / 9;
                if (x * x + y * y + z * z > axes) continue;
                places ^= 1U << other;
                due.push_back(other);
            }
        }
    }
    return count;
}

/// By the two topological numbers of Bertrand and Malandain.
bool is_plainly_simple(std::uint32_t around) {
    static const auto within = [](int axes) {
        std::uint32_t places = 0;
        for (int i = 0; i < 27; ++i) {
            const auto [x, y, z] = vf::skeleton::step_to(i);
            places |= i != 13 && x * x + y * y + z * z <= axes ? 1U << i : 0;
        }
        return places;
    };
    static const std::array sets{within(1), within(2), within(3)};
    return pieces(around & sets[2], sets[2], 3) == 1 && pieces(~around & sets[1], sets[0], 1) == 1;
}

vf::VolumeInfo info_of(const vf::Extent& extent, vf::Content content,
                       const vf::Vec3<double>& spacing = {1, 1, 1}, vf::PixelType type = uint8) {
    vf::VolumeInfo info{extent, type, vf::Geometry::from_spacing(spacing)};
    info.content = content;
    return info;
}

/// Balls of up to `labels` values that overlap, with holes of noise.
vf::Volume clumps(const vf::VolumeInfo& info, int labels, int noise_in_100, test::Random& random) {
    std::vector<std::array<std::int64_t, 5>> balls(14);
    for (auto& ball : balls) {
        for (int axis = 0; axis < 3; ++axis) ball.at(axis) = test::between(random, 0, info.extent[axis] - 1);
        ball[3] = test::between(random, 2, 9);
        ball[4] = test::between(random, 1, labels);
    }
    return test::filled(info, [&](const vf::Index& at) -> double {
        if (test::between(random, 0, 99) < noise_in_100)
            return static_cast<double>(test::between(random, 0, labels));
        for (const auto& [x, y, z, radius, label] : balls) {
            const vf::Index way = at - vf::Index{x, y, z};
            if (way.x * way.x + way.y * way.y + way.z * way.z <= radius * radius)
                return static_cast<double>(label);
        }
        return 0;
    });
}

vf::Volume only(const vf::Volume& labels, double label) {
    Values values = test::values_of(labels);
    for (double& value : values) value = value == label ? label : 0;
    return test::volume_of(labels.info(), values);
}

TEST_CASE("the test for simple voxels agrees with the topological numbers, on the host and in a kernel") {
    test::Random random(1);
    std::vector<std::uint32_t> cases(40'000);
    for (std::size_t i = 0; i < cases.size(); ++i) {
        std::uint64_t bits = random();
        for (std::size_t more = 0; more < i % 4; ++more) bits &= random();
        cases[i] = static_cast<std::uint32_t>(i % 8 < 6 ? bits : ~bits) & vf::skeleton::all_neighbours;
    }
    const vf::Buffer<std::uint32_t> buffer(cases);
    const vf::Kernel kernel(
        {"#include <skeleton/simple.cl>\n"
         "kernel void judge(global uint* all) {"
         "    all[get_global_id(0)] = is_simple(all[get_global_id(0)]); }",
         "judge",
         "-DINPUT_BITS=8 -DINPUT_SIGNED=0 -DINPUT_FLOAT=0 -DSECOND_BITS=8 -DSECOND_SIGNED=0 "
         "-DSECOND_FLOAT=0 -DOUTPUT_BITS=8 -DOUTPUT_SIGNED=0 -DOUTPUT_FLOAT=0"},
        "judge");
    kernel(cases.size(), buffer);
    const std::vector<std::uint32_t> judged = buffer.read().get();
    int simple = 0;
    int wrong = 0;
    for (std::size_t i = 0; i < cases.size(); ++i) {
        const bool expected = is_plainly_simple(cases[i]);
        simple += expected ? 1 : 0;
        wrong += (judged[i] != 0) != expected || vf::skeleton::BareSurface(cases[i]).is_simple() != expected
                     ? 1
                     : 0;
    }
    CHECK(simple > 5000);
    CHECK(wrong == 0);
}

TEST_CASE("skeletonize keeps objects, tunnels and cavities, and leaves nothing more to take") {
    test::Random random(2);
    const std::array<vf::Extent, 6> extents{
        {{70, 21, 18}, {33, 14, 25}, {64, 40, 1}, {1, 30, 31}, {32, 1, 1}, {9, 9, 9}}};
    for (std::size_t i = 0; i < extents.size(); ++i) {
        CAPTURE(i);
        const vf::VolumeInfo info = info_of(extents.at(i), vf::Content::mask, {1, 1, i % 2 == 0 ? 1 : 2.5});
        const vf::Volume mask = clumps(info, 1, std::array{2, 10, 5, 0, 50, 100}.at(i), random);
        const vf::Volume thin = vf::Pipeline(vf::Skeletonize{})(mask);
        const vf::Volume pruned = vf::Pipeline(vf::Skeletonize{vf::mm(6)})(mask);
        const auto topology = Shape(mask, 1).topology();
        CHECK(Shape(thin, 1).topology() == topology);
        CHECK(Shape(pruned, 1).topology() == topology);

        const Shape before(mask, 1);
        const Shape after(thin, 1);
        int wrong = 0;
        test::for_each_voxel(after.extent, [&](const vf::Index& at) {
            if (after.inside[after.place(at)] == 0) return;
            std::uint32_t around = 0;
            for (int k = 0; k < 27; ++k)
                around |= after.inside[after.place(at + vf::skeleton::step_to(k))] << k;
            const bool could_go = std::popcount(around) > 2 && is_plainly_simple(around);
            wrong += could_go || before.inside[before.place(at)] == 0 ? 1 : 0;
        });
        CHECK(wrong == 0);
        for (const test::Schedule& schedule : test::pointer_schedules()) {
            CHECK(test::same_bytes(vf::Pipeline(vf::Skeletonize{})(mask, schedule.options), thin));
            CHECK(test::same_bytes(vf::Pipeline(vf::Skeletonize{})(thin, schedule.options), thin));
        }
    }
}

TEST_CASE("labels that touch are thinned and pruned as if each were alone") {
    test::Random random(3);
    for (const vf::PixelType type : {uint8, float32}) {
        const vf::Volume labels =
            clumps(info_of({67, 16, 14}, vf::Content::labels, {1, 2, 1}, type), 3, 1, random);
        for (const test::Schedule& schedule : test::pointer_schedules()) {
            const vf::Pipeline pipeline(vf::Skeletonize{vf::mm(type == uint8 ? 0 : 5)});
            const vf::Volume thin = pipeline(labels, schedule.options);
            CHECK(thin.info().content == vf::Content::labels);
            for (const double label : {1, 2, 3})
                CHECK(test::same_bytes(only(thin, label), pipeline(only(labels, label), schedule.options)));
        }
    }
}

TEST_CASE("a skeleton is the same at any budget, and on any device") {
    test::Random random(4);
    for (const vf::Content content : {vf::Content::mask, vf::Content::labels}) {
        const bool is_mask = content == vf::Content::mask;
        const vf::Volume input =
            clumps(info_of({36, 61, 43}, content, {1, 1.3, 2}), is_mask ? 1 : 3, 1, random);
        const vf::Pipeline pipeline(vf::Skeletonize{});
        const vf::Volume whole = pipeline(input);
        for (const test::Schedule& schedule : test::pointer_schedules()) {
            const std::size_t least = test::least_budget(pipeline, input, schedule.options);
            const test::Streamed run = test::run_within(least + least / 2, pipeline, input, schedule.options);
            CHECK(run.most_bricks > 3);
            CHECK(test::same_bytes(run.output, whole));
        }
    }
    // From integers alone, so every device has to find these very voxels.
    const vf::Volume knot = test::filled(info_of({70, 40, 30}, vf::Content::mask), [](const vf::Index& at) {
        return (at.x * at.x + 3 * at.y * at.z + 5 * at.x * at.z + at.y * at.y) / 300 % 3 == 0 ? 1 : 0;
    });
    std::uint32_t hash = 0;
    for (const double value : test::values_of(vf::Pipeline(vf::Skeletonize{})(knot)))
        hash = hash * 31 + static_cast<std::uint32_t>(value);
    CHECK(hash == 2369181172U);
}

/// By the definition, with each voxel against each.
Values plain_thickness(const vf::Volume& volume) {
    struct Voxel {
        double x, y, z, value;
    };
    const Values values = test::values_of(volume);
    const vf::Vec3<double> spacing = volume.geometry().spacing();
    std::vector<Voxel> voxels;
    test::for_each_voxel(volume.extent(), [&](const vf::Index& at) {
        voxels.push_back({spacing.x * static_cast<double>(at.x), spacing.y * static_cast<double>(at.y),
                          spacing.z * static_cast<double>(at.z), values[voxels.size()]});
    });
    Values thickness(values.size());
    const Voxel* const all = voxels.data();
    const std::size_t count = voxels.size();
    Values kept(count);
    double* const squares = kept.data();
    for (const Voxel& centre : voxels) {
        if (centre.value == 0) continue;
        double least = HUGE_VAL;
        for (std::size_t i = 0; i < count; ++i) {
            const double x = all[i].x - centre.x;
            const double y = all[i].y - centre.y;
            const double z = all[i].z - centre.z;
            squares[i] = x * x + y * y + z * z;
            if (all[i].value != centre.value && squares[i] < least) least = squares[i];
        }
        for (std::size_t i = 0; i < count; ++i) {
            if (squares[i] < least * (1 - 4e-6)) thickness[i] = std::max(thickness[i], 2 * std::sqrt(least));
        }
    }
    return thickness;
}

TEST_CASE("thickness is the diameter of the largest ball that holds each voxel") {
    test::Random random(5);
    const std::vector<vf::VolumeInfo> infos{
        info_of({35, 18, 13}, vf::Content::mask), info_of({18, 21, 19}, vf::Content::mask, {0.7, 0.7, 2.1}),
        info_of({70, 45, 1}, vf::Content::mask, {2e-4, 3e-4, 1}),
        info_of({37, 14, 11}, vf::Content::labels, {1, 1.5, 2.5}), info_of({1, 3, 50}, vf::Content::labels)};
    for (const vf::VolumeInfo& info : infos) {
        CAPTURE(info.extent.x);
        const vf::Volume input = clumps(info, info.content == vf::Content::mask ? 1 : 3, 0, random);
        const Values expected = plain_thickness(input);
        const vf::Pipeline pipeline(vf::Thickness{});
        for (const test::Schedule& schedule : test::pointer_schedules()) {
            const vf::Volume found = pipeline(input, schedule.options);
            CHECK(test::largest_difference(test::values_of(found), expected) <=
                  2e-6 * std::ranges::max(expected));
            CHECK(test::is_same_in_bricks(pipeline, input, schedule.options));
        }
    }
    const vf::Volume full =
        test::filled(info_of({20, 20, 5}, vf::Content::mask), [](const vf::Index&) { return 1; });
    CHECK(std::ranges::min(test::values_of(vf::Pipeline(vf::Thickness{})(full))) == HUGE_VAL);
}

}  // namespace skeletons
