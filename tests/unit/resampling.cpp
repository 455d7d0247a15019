#include <numbers>

#include "core/affine.hpp"
#include "unit/geometry_support.hpp"

namespace resampling_tests {

using namespace geometry_support;
using namespace vf::literals;
using enum vf::PixelType;
using enum vf::Interpolation;

struct Trial {
    test::Schedule schedule;
    vf::PixelType type;
    vf::Interpolation method;
};

/// Each is a program of its own, so the everyday run takes a sample.
std::vector<Trial> trials() {
    std::vector<Trial> all;
    for (const test::Schedule& schedule : test::schedules()) {
        for (const vf::PixelType type : test::native_types) {
            for (const vf::Interpolation method : {linear, nearest, cubic, label, hardware}) {
                const bool own = schedule.name == "own";
                const bool everyday =
                    method == linear     ? type == uint8 || (own && (type == int16 || type == float32))
                    : method == nearest  ? type == (own ? uint8 : uint32) && schedule.name != "gpu"
                    : method == label    ? type == uint8 && schedule.name != "gpu"
                    : method == hardware ? (type == uint8 || type == float32) && own
                                         : type == float32 && schedule.name != "texture";
                if (everyday || test::is_long()) all.push_back({schedule, type, method});
            }
        }
    }
    return all;
}

/// For labels, three values, so that neighbours agree.
vf::Volume random_volume(const vf::VolumeInfo& info, vf::Interpolation method, test::Random& random) {
    if (method != label) return test::noise(info, random);
    const test::Values labels = test::values_of(test::noise({{3, 1, 1}, info.type}, random));
    return test::filled(info, [&](const vf::Index&) { return labels[random() % 3]; });
}

/// `point_of` gives the input's index for a point of the result in the world.
void check_values(const vf::Volume& input, const vf::Volume& result, vf::Interpolation method, double fill,
                  const std::function<Point(const Point&)>& point_of) {
    const Interpolant reference(input, method);
    test::Values expected;
    test::for_each_voxel(result.extent(), [&](const vf::Index& at) {
        // Points half-way between voxels go up.
        const double value =
            reference(point_of(result.geometry().to_world(to_point(at))) + Point{1e-9, 1e-9, 1e-9}, fill);
        expected.push_back(std::clamp(value, lowest_value(input.type()), highest_value(input.type())));
    });
    double magnitude = 0;
    for (const double value : test::values_of(input)) magnitude = std::max(magnitude, std::abs(value));
    // A sampler's three weights are each off by up to 1/512, between values up to two magnitudes apart.
    const double accuracy = method == hardware ? 6.0 / 512 : 1e-5;
    const bool exact = method == nearest || method == label;
    CHECK(result.type() == input.type());
    CHECK(test::largest_difference(test::values_of(result), expected) <=
          (exact ? 0 : (is_integer(input.type()) ? 0.5 : 0) + accuracy * magnitude));
}

TEST_CASE("transforms between oblique grids agree with the definition") {
    test::Random random(1);
    for (const Trial& trial : trials()) {
        const test::Schedule& schedule = trial.schedule;
        const vf::PixelType type = trial.type;
        const vf::Interpolation method = trial.method;
        for (const vf::Extent extent :
             {test::random_extent(random, {20, 9, 6}) + vf::Extent{3, 3, 3}, {9, 2, 1}, {1, 5, 3}}) {
            INFO(schedule.name, " ", to_string(type), " method ", static_cast<int>(method), " ",
                 to_string(extent));
            const vf::Volume input = random_volume({extent, type, oblique(extent, random)}, method, random);
            const vf::Extent other = extent + test::random_extent(random, {5, 3, 3});
            const vf::Volume like(other, uint8, oblique(other, random));
            const vf::Geometry move = oblique({1, 1, 1}, random);
            const vf::Pipeline transform =
                vf::Transform{move.affine, vf::Transform::Convention::ras, method, 77, like};
            const vf::Volume result = transform(input, schedule.options);
            CHECK(result.geometry().affine == like.geometry().affine);
            check_values(input, result, method, 77, [&](const Point& world) {
                return to_index(input.geometry(), move.to_world(world));
            });
        }
    }
}

TEST_CASE("a new spacing keeps the centre, and agrees with the definition") {
    test::Random random(2);
    for (const Trial& trial : trials()) {
        const test::Schedule& schedule = trial.schedule;
        const vf::PixelType type = trial.type;
        const vf::Interpolation method = trial.method;
        for (const Point step :
             {Point{uniform(random, 0.3, 2), uniform(random, 0.5, 2), 2}, {0, 0.5, 0}, {11, 0, 1.5}}) {
            INFO(schedule.name, " ", to_string(type), " method ", static_cast<int>(method), " step ", step.x);
            const vf::Extent extent = test::random_extent(random, {30, 4, 4}) + vf::Extent{11, 2, 2};
            const vf::Geometry leaning = oblique(extent, random);
            const vf::Geometry upright = vf::Geometry::from_affine(vf::nearest_rotation(leaning.affine));
            const vf::Volume input =
                random_volume({extent, type, upright.with_spacing(leaning.spacing())}, method, random);
            const vf::Volume result =
                vf::Pipeline(vf::Resample{vf::Length(step, vf::Unit::vox), method})(input, schedule.options);
            Point centre;
            for (int axis = 0; axis < 3; ++axis) {
                const double factor = step[axis] == 0 ? 1 : step[axis];
                CHECK(result.extent()[axis] == std::llround(static_cast<double>(extent[axis]) / factor));
                CHECK(result.geometry().spacing()[axis] ==
                      doctest::Approx(factor * input.geometry().spacing()[axis]));
                centre[axis] = static_cast<double>(result.extent()[axis] - 1) / 2;
            }
            CHECK(to_index(input.geometry(), result.geometry().to_world(centre)).x ==
                  doctest::Approx(static_cast<double>(extent.x - 1) / 2));
            check_values(input, result, method, 0,
                         [&](const Point& world) { return to_index(input.geometry(), world); });
        }
    }
}

TEST_CASE("resampling gives the same bytes in bricks") {
    test::Random random(3);
    for (const Trial& trial : trials()) {
        const test::Schedule& schedule = trial.schedule;
        const vf::PixelType type = trial.type;
        const vf::Interpolation method = trial.method;
        INFO(schedule.name, " ", to_string(type), " method ", static_cast<int>(method));
        const vf::Extent extent = method == cubic ? vf::Extent{70, 60, 9} : vf::Extent{45, 30, 20};
        const vf::Volume input = random_volume({extent, type, oblique(extent, random)}, method, random);
        const vf::Angle angle = vf::Angle::from_degrees(uniform(random, -180, 180));
        check_in_bricks(vf::Rotate{angle, vf::SpatialAxis::z, method, 5}, input, schedule.options);
        check_in_bricks(vf::Resample{vf::vox(0.7, 1.3, 0.9), method}, input, schedule.options);
    }
}

TEST_CASE("a brick that wraps around for another step serves resampling too") {
    test::Random random(4);
    const vf::Volume input =
        test::noise({{60, 50, 20}, float32, vf::Geometry::from_spacing({1, 1, 1})}, random);
    // Stands for a second use of the input within one pass.
    struct Both {
        static void declare(vf::Declaration<Both>& step) { step.name = "both"; }
        vf::Node lower(vf::Graph& graph, const vf::Node& node) const {
            const vf::Node wider = vf::Pad{4_vox, vf::Border::wrap}.lower(graph, node);
            const vf::Node shifted = vf::Crop{vf::Region{{}, node->info.extent}}.lower(graph, wider);
            graph.set_name("shifted",
                           vf::Resample{.like = vf::Operand::named("input")}.lower(graph, shifted));
            return vf::Subtract{vf::Operand::named("shifted")}.lower(graph,
                                                                     vf::Rotate{3_deg}.lower(graph, node));
        }
    };
    check_in_bricks(Both{}, input, test::own_schedule().options);
}

TEST_CASE("a CPU's and a GPU's schedules give the same bytes") {
    test::Random random(5);
    const vf::Volume input = test::noise({{700, 9, 7}, uint8}, random);
    for (const vf::Pipeline& steps :
         {vf::Pipeline(vf::Rotate{20_deg, vf::SpatialAxis::y}), vf::Pipeline(vf::Resample{0.6_vox}),
          vf::Pipeline(vf::Resample{vf::vox(7.3, 1, 0.8)})}) {
        CHECK(test::same_bytes(steps(input, test::own_schedule().options),
                               steps(input, test::gpu_schedule().options)));
    }
}

TEST_CASE("a turn about z, which a CPU takes many slices at a time, gives what each slice does alone") {
    test::Random random(7);
    for (const vf::PixelType type : {uint8, float32}) {
        for (const vf::Extent extent : {vf::Extent{75, 70, 19}, {17, 40, 6}}) {
            const vf::Volume input = test::noise({extent, type}, random);
            const vf::Pipeline turn = vf::Rotate{extent.z == 6 ? 200_deg : 45_deg};
            const vf::Volume whole = turn(input);
            for (const std::int64_t z : {std::int64_t{0}, extent.z - 1}) {
                const vf::Region slice{{0, 0, z}, {extent.x, extent.y, 1}};
                CHECK(test::same_bytes(turn(input, {.region = slice}),
                                       vf::Pipeline()(whole, {.region = slice})));
            }
            const std::size_t budget = input.info().bytes() * 3 / 2;
            CHECK(test::same_bytes(test::run_within(budget, turn, input, {}).output, whole));
        }
    }
}

TEST_CASE("warps by a field on another grid agree with the definition, whole and in bricks") {
    test::Random random(6);
    for (const Trial& trial : trials()) {
        const test::Schedule& schedule = trial.schedule;
        const vf::PixelType type = trial.type;
        const vf::Interpolation method = trial.method;
        if (!test::is_long() && (type != uint8 || method != linear || schedule.name == "gpu")) continue;
        INFO(schedule.name, " ", to_string(type), " method ", static_cast<int>(method));
        const vf::Extent extent{37, 14, 9};
        const vf::Volume input = random_volume({extent, type, oblique(extent, random)}, method, random);
        vf::VolumeInfo info{{9, 8, 7}, float32, oblique({9, 8, 7}, random), 1, 3};
        test::Values vectors(3 * voxel_count(info.extent));
        for (double& value : vectors) value = uniform(random, -2, 2);
        const vf::Volume field = test::volume_of(info, vectors);
        const std::array parts{Interpolant(field, linear, 0), Interpolant(field, linear, 1),
                               Interpolant(field, linear, 2)};

        const vf::Pipeline warp = vf::Warp{field, method, 9};
        check_values(input, warp(input, schedule.options), method, 9, [&](const Point& world) {
            const Point at = to_index(field.geometry(), world);
            return to_index(input.geometry(),
                            world + Point{-parts[0](at, 0), -parts[1](at, 0), parts[2](at, 0)});
        });
        check_in_bricks(warp, input, schedule.options);
    }
}

TEST_CASE("a field that comes in order is read once, and serves every frame") {
    const vf::Geometry grid = vf::Geometry::from_spacing({2, 1, 1});
    int slices = 0;
    const auto field = vf::slice_source({{3, 1, 1}, float32, grid, 1, 3},
                                        [&](std::int64_t channel, std::int64_t, const vf::VoxelSpan& slice) {
                                            ++slices;
                                            std::fill_n(reinterpret_cast<float*>(slice.data), 3,
                                                        channel == 0 ? -1.0F : 0.0F);
                                        });
    const vf::Volume series = test::volume_of({{3, 1, 1}, uint8, grid, 2}, {10, 20, 40, 2, 4, 8});
    CHECK(test::values_of(vf::Pipeline(vf::Warp{field})(series)) == test::Values{15, 30, 0, 3, 6, 0});
    CHECK(slices == 3);
}

TEST_CASE("ones stay ones up to the last row, ramps become blocks, and labels stay labels") {
    const auto ones = [](const vf::Index&) { return 1; };
    const vf::Volume small = vf::Pipeline(vf::Resample{8_vox})(test::filled({{768, 1024, 8}, uint8}, ones));
    CHECK(test::values_of(small) == test::Values(96 * 128, 1));

    const vf::Volume ramp = test::filled({{250, 1, 1}, uint8}, [](const vf::Index& at) { return at.x; });
    const vf::Volume blocks =
        test::filled({{750, 1, 1}, uint8}, [](const vf::Index& at) { return at.x / 3; });
    CHECK(test::same_bytes(
        vf::Pipeline(vf::Resample{.interpolation = nearest, .size = blocks.extent()})(ramp), blocks));

    test::Random random(7);
    const vf::Volume labels = test::filled({{8, 8, 8}, uint8}, [&](const vf::Index&) {
        return std::array{0, 2, 200}[random() % 3];
    });
    const test::Values values = test::values_of(vf::Pipeline(vf::Resample{vf::vox(1 / 1.5), label})(labels));
    CHECK(values.size() == 12 * 12 * 12);
    CHECK(std::ranges::all_of(values, [](double value) { return value == 0 || value == 2 || value == 200; }));
}

TEST_CASE("points are as precise a hundred thousand voxels out, and ties go up there too") {
    constexpr std::int64_t side = 100'000;
    const vf::Volume teeth =
        test::filled({{side, 1, 1}, float32}, [](const vf::Index& at) { return at.x % 2; });
    const vf::Volume finer = vf::Pipeline(vf::Resample{.size = vf::Extent{side * 7 / 5, 1, 1}})(teeth);
    const vf::Volume expected = test::filled(finer.info(), [](const vf::Index& at) {
        const double point = std::clamp((static_cast<double>(at.x) + 0.5) * 5 / 7 - 0.5, 0.0, side - 1.0);
        return 1 - std::abs(std::fmod(point, 2) - 1);
    });
    CHECK(test::largest_difference(test::values_of(finer), test::values_of(expected)) < 1e-4);

    const vf::Volume ramp =
        test::filled({{side, 1, 1}, uint8}, [](const vf::Index& at) { return at.x % 256; });
    for (const std::int64_t length : {side * 3 / 2, side * 3 / 4}) {
        const vf::Volume picked = test::filled({{length, 1, 1}, uint8}, [&](const vf::Index& at) {
            return (2 * at.x + 1) * side / (2 * length) % 256;
        });
        CHECK(test::same_bytes(
            vf::Pipeline(vf::Resample{.interpolation = nearest, .size = picked.extent()})(ramp), picked));
    }
}

TEST_CASE("a NaN reaches only the outputs that give it weight, and infinity stays infinite") {
    const double nan = std::numeric_limits<double>::quiet_NaN();
    const double inf = std::numeric_limits<double>::infinity();
    const vf::Volume row =
        test::volume_of({{6, 1, 1}, float32, vf::Geometry::from_spacing({1, 1, 1})}, {1, nan, 3, 5, inf, 7});
    const vf::Volume like({11, 1, 1}, uint8, vf::Geometry::from_spacing({0.5, 1, 1}));
    const test::Values values = test::values_of(vf::Pipeline(vf::Resample{.like = like})(row));
    CHECK(std::ranges::equal(values, test::Values{1, nan, nan, nan, 3, 4, 5, inf, inf, inf, 7},
                             [](double a, double b) { return a == b || (std::isnan(a) && std::isnan(b)); }));
}

TEST_CASE("rotation is rigid in millimetres, and turns x towards y whatever the handedness") {
    for (const double hand : {1, -1}) {
        const auto geometry = vf::Geometry::from_affine({{{hand, 0, 0, 5}, {0, 2, 0, 6}, {0, 0, 3, 7}}});
        const vf::Volume dot = test::filled({{9, 9, 1}, uint8, geometry}, [](const vf::Index& at) {
            return at == vf::Index{8, 4, 0} ? 100 : 0;
        });
        const vf::Volume turned =
            vf::Pipeline(vf::Rotate{vf::Angle::from_radians(std::numbers::pi / 2)})(dot);
        CHECK(test::value_at(turned, {4, 6, 0}) == 100);
        CHECK(turned.geometry().affine == geometry.affine);
    }
}

TEST_CASE("resampling that makes no sense is refused") {
    using Refusal = vf::ArgumentError;
    const vf::Volume bare({4, 4, 4}, uint8);
    const vf::Volume placed = bare.with_geometry(vf::Geometry::from_spacing({1, 1, 1}));
    const auto run = [](const vf::Pipeline& steps, const vf::Volume& input) { steps(input); };
    const auto ras = vf::Transform::Convention::ras;
    const vf::Affine far{{{1, 0, 0, 1e12}, {0, 1, 0, 0}, {0, 0, 1, 0}}};
    CHECK_REFUSED(Refusal, "give exactly one of", run(vf::Resample{}, placed));
    CHECK_REFUSED(Refusal, "--spacing", run(vf::Resample{1_mm}, bare));
    CHECK_REFUSED(Refusal, "--spacing", run(vf::Resample{.like = bare}, placed));
    CHECK_REFUSED(Refusal, "limit", run(vf::Resample{vf::mm(1e-12)}, placed));
    CHECK_REFUSED(Refusal, "--antialias",
                  run(vf::Resample{.spacing = 2_mm, .interpolation = label, .antialias = true}, placed));
    CHECK_REFUSED(Refusal, "cannot hold", run(vf::Rotate{1_deg, vf::SpatialAxis::z, linear, -1}, placed));
    CHECK_REFUSED(Refusal, "--convention", run(vf::Transform{far}, placed));
    CHECK_REFUSED(Refusal, "limit", run(vf::Transform{far, ras}, placed));
    CHECK_REFUSED(vf::Error, "flattens", run(vf::Transform{vf::Affine{}, ras}, placed));
    CHECK_REFUSED(vf::Error, "3 channels", run(vf::Warp{placed}, placed));
    const vf::Volume field =
        test::volume_of({{1, 1, 1}, float32, placed.geometry(), 1, 3}, {0, std::nan(""), 0});
    CHECK_REFUSED(vf::Error, "not finite", run(vf::Warp{field}, placed));
    CHECK_REFUSED(vf::Error, "resample --like", run(vf::Resample{2_mm} | vf::Subtract{placed}, placed));
}

TEST_CASE("a brick of more than 2^31 voxels is read to its end" * doctest::skip(!test::is_long())) {
    const vf::Extent extent{1352, 1650, 1154};
    vf::Volume input(extent, uint8);
    std::fill_n(input.mutable_data<std::uint8_t>() + voxel_count(extent) - 200 * extent.x * extent.y,
                200 * extent.x * extent.y, 9);
    const vf::Volume result = vf::Pipeline(vf::Resample{.size = vf::Extent{50, 50, 50}})(input);
    CHECK(test::value_at(result, {49, 49, 49}) == 9);
    CHECK(test::value_at(result, {49, 49, 30}) == 0);
}

}  // namespace resampling_tests
