#include "unit/geometry_support.hpp"

namespace rearranging_tests {

using namespace geometry_support;
using namespace vf::literals;
using enum vf::PixelType;

/// The texture path has no kernel of its own for these steps.
void for_each_trial(const std::function<void(const vf::RunOptions&, vf::PixelType)>& check) {
    for (const test::Schedule& schedule : test::pointer_schedules()) {
        for (const vf::PixelType type : test::native_types) {
            INFO(schedule.name, " ", to_string(type));
            if (type == uint8 || test::is_long()) check(schedule.options, type);
        }
    }
}

/// Each voxel of the result has the value that the input has at the same place in the world.
void check_nothing_moved(const vf::Volume& input, const vf::Volume& result, vf::Border border = {},
                         double fill = 0) {
    const test::Values values = test::values_of(input);
    const vf::Volume expected = test::filled(result.info(), [&](const vf::Index& at) {
        const Point point = to_index(input.geometry(), result.geometry().to_world(to_point(at)));
        const vf::Index index{std::llround(point.x), std::llround(point.y), std::llround(point.z)};
        const Point off = point - to_point(index);
        REQUIRE(std::hypot(off.x, off.y, off.z) < 1e-6);
        return test::beyond(values, input.extent(), index, border, fill);
    });
    CHECK(result.type() == input.type());
    CHECK(test::same_bytes(result, expected));
}

vf::Volume random_volume(const vf::Extent& extent, vf::PixelType type, test::Random& random) {
    return test::noise({extent, type, oblique(extent, random)}, random);
}

TEST_CASE("padding has every border, also many times the volume's size, and in bricks") {
    test::Random random(1);
    for_each_trial([&](const vf::RunOptions& options, vf::PixelType type) {
        for (const vf::Border border : test::borders) {
            INFO("border ", static_cast<int>(border));
            const double fill = border == vf::Border::constant ? 77 : 0;
            const vf::Volume input = random_volume(test::random_extent(random, {9, 3, 3}), type, random);
            const vf::Volume result = vf::Pipeline(vf::Pad{vf::vox(11, 0, 7), border, fill})(input, options);
            CHECK(result.extent() == input.extent() + vf::Extent{22, 0, 14});
            check_nothing_moved(input, result, border, fill);
            check_in_bricks(vf::Pad{vf::vox(50, 9, 13), border, fill},
                            random_volume({41, 30, 12}, type, random), options);
        }
    });
}

TEST_CASE("a crop keeps its voxels in place, and takes open and negative ends") {
    test::Random random(2);
    for_each_trial([&](const vf::RunOptions& options, vf::PixelType type) {
        const vf::Volume input = random_volume({70, 9, 8}, type, random);
        const vf::Region region{{3, 0, 6}, {61, 9, 2}};
        const vf::Volume result = vf::Pipeline(vf::Crop{region})(input, options);
        CHECK(result.extent() == region.extent);
        CHECK(result.geometry().affine == input.geometry().starting_at(region.start).affine);
        check_nothing_moved(input, result);
        CHECK(test::same_bytes(vf::Pipeline(vf::Crop{{{3, -6}, {}, {-2}}})(input, options), result));
    });
}

TEST_CASE("a crop reads nothing but its box") {
    struct Vast final : vf::Source {
        const vf::VolumeInfo& info() const override { return described; }
        void read(std::int64_t /*frame*/, const vf::Region& region, const vf::VoxelSpan& into) override {
            voxels += voxel_count(region.extent);
            copy_voxels(vf::Volume(region.extent, uint8).frame(0), into);
        }
        vf::VolumeInfo described{{100'000, 100'000, 100'000}, uint8};
        std::int64_t voxels = 0;
    };
    const auto source = std::make_shared<Vast>();
    vf::Pipeline(vf::Crop{vf::Region{{500, 60'000, 99'984}, {16, 16, 16}}})
        .run(source, std::make_shared<vf::VolumeSink>());
    CHECK(source->voxels == 16 * 16 * 16);
}

TEST_CASE("reorienting moves nothing in the world") {
    test::Random random(3);
    for_each_trial([&](const vf::RunOptions& options, vf::PixelType type) {
        for (const char* letters : {"RAS", "LPI", "LSA", "PRS", "AIL", "SLP", "IAR"}) {
            INFO(letters);
            const vf::Volume input = random_volume(test::random_extent(random, {80, 5, 4}), type, random);
            const vf::Volume result = vf::Pipeline(vf::Reorient{letters})(input, options);
            CHECK(result.geometry().orientation() == letters);
            CHECK(voxel_count(result.extent()) == voxel_count(input.extent()));
            check_nothing_moved(input, result);
        }
        check_in_bricks(vf::Reorient{"ipl"} | vf::Flip{vf::SpatialAxis::z},
                        random_volume({70, 30, 67}, type, random), options);
    });
}

TEST_CASE("flipping mirrors each frame and leaves the affine") {
    const vf::Volume input = test::volume_of({{2, 1, 2}, uint8, vf::Geometry::from_spacing({1, 2, 3}), 1, 2},
                                             {1, 2, 3, 4, 5, 6, 7, 8});
    const auto flipped = [&](vf::SpatialAxis axis) {
        const vf::Volume result = vf::Pipeline(vf::Flip{axis})(input);
        CHECK(result.geometry().affine == input.geometry().affine);
        return test::values_of(result);
    };
    CHECK(flipped(vf::SpatialAxis::x) == test::Values{2, 1, 4, 3, 6, 5, 8, 7});
    CHECK(flipped(vf::SpatialAxis::y) == test::values_of(input));
    CHECK(flipped(vf::SpatialAxis::z) == test::Values{3, 4, 1, 2, 7, 8, 5, 6});
}

TEST_CASE("the steps of geometry are written as they are read") {
    const std::vector<std::string> words{"crop",
                                         "10:74,:,-3:",
                                         "rotate",
                                         "-30.5deg",
                                         "--axis=x",
                                         "resample",
                                         "--size=3x4x5",
                                         "--interpolation=cubic",
                                         "transform",
                                         "1,0,0,0.1,0,1,0,0,0,0,1,-4",
                                         "--convention=itk",
                                         "--inverse",
                                         "pad",
                                         "2mm",
                                         "flip",
                                         "y",
                                         "reorient",
                                         "LPS"};
    CHECK(vf::Pipeline::parse(words, vf::filter_catalogue()).words() == words);
}

TEST_CASE("boxes, angles and orientations that make no sense are refused") {
    const auto run = [](const std::vector<std::string>& words) {
        vf::Pipeline::parse(words, vf::filter_catalogue())(vf::Volume({4, 4, 4}, uint8));
    };
    using Refusal = vf::ArgumentError;
    CHECK_REFUSED(Refusal, "three ranges", run({"crop", "1:2,3"}));
    CHECK_REFUSED(Refusal, "three ranges", run({"crop", "1.5:2,:,:"}));
    CHECK_REFUSED(Refusal, "0:5 along y", run({"crop", ":,0:5,:"}));
    CHECK_REFUSED(Refusal, "2:2 along z", run({"crop", ":,:,2:2"}));
    CHECK_REFUSED(Refusal, "below 0", vf::Pipeline(vf::Crop{vf::Region{{-1, 0, 0}, {2, 2, 2}}}));
    CHECK_REFUSED(Refusal, "30deg or 30rad", run({"rotate", "30"}));
    CHECK_REFUSED(Refusal, "adds no voxel", run({"pad", "0.1vox"}));
    CHECK_REFUSED(Refusal, "limit", run({"pad", "1e30vox"}));
    CHECK_REFUSED(Refusal, "not a size", run({"resample", "--size", "4x4"}));
    CHECK_REFUSED(Refusal, "not an orientation", run({"reorient", "RLS"}));
    CHECK_REFUSED(Refusal, "--spacing", run({"reorient", "LPS"}));
}

}  // namespace rearranging_tests
