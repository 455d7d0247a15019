#include <doctest/doctest.h>

#include <cmath>
#include <set>

#include "support/volumes.hpp"
#include "volfilter/compute.hpp"
#include "volfilter/outline.hpp"

namespace meaning_of_voxels {

using namespace test;
using namespace vf::literals;
using enum vf::PixelType;
using vf::Content;

vf::Pipeline steps(const std::vector<std::string>& words) {
    return vf::Pipeline::parse(words, vf::filter_catalogue());
}

vf::VolumeInfo placed(const vf::Extent& extent, vf::PixelType type, Content content = Content::intensity) {
    vf::VolumeInfo info{extent, type, vf::Geometry::from_spacing({1, 1, 1})};
    info.content = content;
    return info;
}

/// Slabs of 0, 10, 20 and 30 along x.
vf::Volume slabs(vf::PixelType type, Content content = Content::intensity) {
    return filled(placed({32, 12, 10}, type, content),
                  [](const vf::Index& at) { return 10.0 * static_cast<double>(at.x >> 3); });
}

std::set<double> distinct(const vf::Volume& volume) {
    const Values values = values_of(volume);
    return {values.begin(), values.end()};
}

vf::VolumeInfo full_of_meaning(Content content) {
    vf::VolumeInfo info = placed({6, 6, 6}, int16, content);
    info.times = info.channels = 2;
    info.meaning = {"HU", {{1, "liver"}}, {"red", "green"}, {{0, {}}, {1000, {1, 0, 0}}}, "1.2.3"};
    return info;
}

vf::Meaning meaning_after(const vf::Pipeline& pipeline, const vf::VolumeInfo& input) {
    return vf::Outline(pipeline, input).result().meaning;
}

TEST_CASE("every step states its effect") {
    for (const vf::StepInfo* step : vf::filter_catalogue().steps) {
        CAPTURE(step->name);
        CHECK(step->effect.values != vf::Effect::Values::unstated);
        CHECK(step->effect.anatomy != vf::Effect::Anatomy::unstated);
    }
}

struct Silent {
    static void declare(vf::Declaration<Silent>& step) { step.name = "silent"; }
    vf::Node lower(vf::Graph& graph, const vf::Node& input) const { return vf::Median{}.lower(graph, input); }
};

TEST_CASE("a step that states nothing leaves nothing stale") {
    const vf::VolumeInfo result = vf::Outline(Silent{}, full_of_meaning(Content::labels)).result();
    CHECK(result.content == Content::intensity);
    CHECK(result.meaning.channel_names.size() == 2);
    CHECK((result.meaning.unit.empty() && result.meaning.label_names.empty()));
    CHECK((result.meaning.gradients.empty() && result.meaning.frame_of_reference.empty()));
}

TEST_CASE("each part of the meaning lasts for as long as it holds") {
    struct Case {
        std::vector<std::string> words;
        bool unit, gradients, frame, channels;
    };
    const vf::VolumeInfo scan = full_of_meaning(Content::intensity);
    for (const Case& one : std::vector<Case>{
             {{"gaussian", "1vox"}, true, true, true, true},
             {{"median", "1vox", "cast", "float32", "resample", "2mm"}, true, true, true, true},
             {{"crop", "1:4,:,:", "reorient", "LPS"}, true, true, true, true},
             {{"add", "1024"}, false, true, true, true},
             {{"gradient"}, false, true, true, true},
             {{"threshold", "3"}, false, false, true, true},
             {{"flip", "z"}, true, true, false, true},
             {{"rotate", "0deg"}, true, true, false, true},
             {{"project", "t", "--mode", "mean"}, true, false, true, true},
             {{"project", "c", "--mode", "sum"}, false, true, true, false},
             {{"treat-as", "labels"}, false, false, true, true},
             {{"gradient", "use", "@input"}, true, true, true, true},
             {{"rotate", "30deg", "transform", "1,0,0,2,0,1,0,0,0,0,1,0", "--convention", "ras", "--like",
               "@input"},
              true,
              true,
              true,
              true},
         }) {
        CAPTURE(one.words.front());
        const vf::Meaning meaning = meaning_after(steps(one.words), scan);
        CHECK(meaning.unit == (one.unit ? "HU" : ""));
        CHECK(meaning.gradients.size() == (one.gradients ? 2 : 0));
        CHECK(meaning.frame_of_reference == (one.frame ? "1.2.3" : ""));
        CHECK(meaning.channel_names.size() == (one.channels ? 2 : 0));
    }
    const vf::VolumeInfo labels = full_of_meaning(Content::labels);
    CHECK(
        meaning_after(steps({"rotate", "30deg", "pad", "1vox", "cast", "uint8"}), labels).label_names.at(1) ==
        "liver");
    for (const char* step : {"label", "distance"})
        CHECK(meaning_after(steps({step}), labels).label_names.empty());
    CHECK(vf::Outline(steps({"multiply", "2"}), labels).result().content == Content::intensity);
}

TEST_CASE("labels are sampled as labels, and never averaged") {
    const vf::Volume labels = slabs(uint8, Content::labels);
    for (const vf::Pipeline& pipeline : {steps({"resample", "0.7mm"}), steps({"rotate", "20deg"})}) {
        const vf::Volume result = pipeline(labels);
        CHECK(distinct(result) == distinct(labels));
        CHECK(result.info().content == Content::labels);
    }
    for (const std::vector<std::string>& words :
         std::vector<std::vector<std::string>>{{"gaussian", "1vox"},
                                               {"mean", "1vox"},
                                               {"unsharp", "1vox"},
                                               {"variance", "1vox"},
                                               {"gradient"},
                                               {"diffusion", "--noise", "2"},
                                               {"project", "x", "--mode", "mean"},
                                               {"resample", "2mm", "--antialias"},
                                               {"rotate", "20deg", "--interpolation", "cubic"}}) {
        CAPTURE(words.front());
        CHECK_REFUSED(vf::ArgumentError, "treat-as", steps(words)(labels));
    }
    const vf::Pipeline smooth = vf::Gaussian{1_vox};
    CHECK(same_bytes((vf::TreatAs{Content::intensity} | smooth)(labels), smooth(slabs(uint8))));
    // A quarter turn of a square averages nothing.
    CHECK(distinct(steps({"crop", "4:14,:,:", "rotate", "90deg", "--axis", "y", "--interpolation", "linear"})(
                       labels))
              .size() == 2);
}

TEST_CASE("labels of one value are a mask, in whichever brick the second would lie") {
    vf::RunOptions small;
    small.memory = 256 << 10;
    vf::Volume labels = filled(placed({64, 64, 96}, uint8, Content::labels),
                               [](const vf::Index& at) { return at.z < 9 ? 200 : 0; });
    const vf::Pipeline smooth = vf::Gaussian{1_vox};
    const vf::Volume result = smooth(labels, small);
    CHECK(same_bytes(result, smooth(labels.with_content(Content::mask))));
    CHECK(result.info().content == Content::intensity);
    labels.mutable_data<std::uint8_t>()[64 * 64 * 95] = 7;
    CHECK_REFUSED(vf::ArgumentError, "gaussian: it would average labels", smooth(labels, small));
}

TEST_CASE("an input that looks like labels is not interpolated until the user says what it is") {
    const vf::Pipeline turn = vf::Rotate{20_deg};
    for (const vf::PixelType type : {uint8, float32, float64, int64})
        CHECK_REFUSED(vf::ArgumentError, "'treat-as labels'", turn(slabs(type)));
    const vf::Volume ids = filled(placed({32, 12, 10}, uint64),
                                  [](const vf::Index& at) { return 7e9 + static_cast<double>(at.x >> 3); });
    CHECK_REFUSED(vf::ArgumentError, "'treat-as labels'", turn(ids));
    const vf::Volume input = slabs(uint8);
    CHECK_REFUSED(vf::ArgumentError, "--interpolation",
                  (steps({"flip", "x", "as", "a", "crop", "1:,:,:", "resample", "1mm"}) | turn)(input));

    const vf::Volume linear = steps({"rotate", "20deg", "--interpolation", "linear"})(input);
    CHECK(distinct(linear).size() > 4);
    CHECK(same_bytes((vf::TreatAs{Content::intensity} | turn)(input), linear));
    CHECK(same_bytes(turn(input.with_content(Content::intensity)), linear));
    CHECK(distinct((vf::TreatAs{Content::labels} | turn)(input)).size() == 4);

    vf::RunOptions on_region;
    on_region.region = input.info().whole();
    CHECK(same_bytes(turn(input, on_region), linear));
    const auto sink = std::make_shared<vf::VolumeSink>();
    turn.run(vf::slice_source(input.info(),
                              [&](std::int64_t /*frame*/, std::int64_t z, const vf::VoxelSpan& slice) {
                                  copy_voxels(input.frame(0).part({{0, 0, z}, slice.extent}), slice);
                              }),
             sink);
    CHECK(same_bytes(sink->volume(), linear));
}

TEST_CASE("the line between scans and labels lies at 60 percent of flat voxels") {
    const auto is_stopped = [](double flat, double scale, int values) {
        Random random(1);
        double value = 1;
        // Two thirds are background, which does not count.
        const vf::Volume input = filled(placed({96, 60, 60}, float32), [&](const vf::Index& at) {
            if (std::uniform_real_distribution()(random) > flat) value = std::fmod(value, values) + 1;
            return at.y < 40 ? 0 : value * scale;
        });
        return !message_of<vf::ArgumentError>([&] { vf::Pipeline(vf::Resample{1.5_mm})(input); }).empty();
    };
    CHECK(is_stopped(0.65, 1, 30));
    CHECK(is_stopped(0.9, 1, 2));
    CHECK_FALSE(is_stopped(0.55, 1, 30));
    CHECK_FALSE(is_stopped(0.9, 0.5, 30));
    CHECK_FALSE(is_stopped(0.9, 1, 1));
}

TEST_CASE("a mark that the values belie is not acted on") {
    Random random(3);
    const vf::Volume map = noise(placed({40, 30, 20}, float32, Content::labels), random);
    const vf::Volume scan = noise(placed({40, 30, 20}, uint8, Content::mask), random);
    const vf::Pipeline turn = vf::Rotate{20_deg};
    CHECK_REFUSED(vf::ArgumentError, "treat-as intensity", turn(map));
    CHECK_REFUSED(vf::ArgumentError, "treat-as intensity", (vf::Flip{} | vf::Dilate{})(map));
    CHECK_REFUSED(vf::ArgumentError, "treat-as mask", turn(scan));
    CHECK(turn(map.with_content(Content::labels)).info().content == Content::labels);
    const vf::Volume speckles = filled(scan.info(), [&](const vf::Index& /*at*/) { return random() % 2; });
    CHECK(turn(speckles).info().content == Content::mask);
    CHECK(distinct(turn(slabs(float32, Content::labels))).size() == 4);
}

TEST_CASE("a CT is surrounded by air") {
    vf::VolumeInfo info = placed({9, 9, 3}, int16);
    const auto corner = [&](const std::vector<std::string>& words) {
        return value_at(steps(words)(filled(info, [](const vf::Index& /*at*/) { return 40; })), {0, 0, 0});
    };
    CHECK(corner({"rotate", "45deg"}) == 0);
    info.meaning.unit = "HU";
    CHECK(corner({"rotate", "45deg"}) == -1000);
    CHECK(corner({"pad", "1vox"}) == -1000);
    CHECK(corner({"transform", "1,0,0,-3,0,1,0,0,0,0,1,0", "--convention", "ras"}) == -1000);
    CHECK(corner({"rotate", "45deg", "--fill", "0"}) == 0);
    CHECK(corner({"rotate", "45deg", "--border", "nearest"}) == 40);
    CHECK(corner({"pad", "1vox", "--border", "wrap"}) == 40);
    CHECK(corner({"add", "1024", "pad", "1vox"}) == 0);
    CHECK(corner({"cast", "uint8", "pad", "1vox"}) == 0);
}

TEST_CASE("gradients turn with the contents, and keep their length under a stretch") {
    const vf::VolumeInfo scan = full_of_meaning(Content::intensity);
    const auto check = [&](const std::vector<std::string>& words, const vf::Vec3<double>& expected) {
        const std::vector<vf::Meaning::Gradient> table = meaning_after(steps(words), scan).gradients;
        CHECK(table.at(0) == scan.meaning.gradients[0]);
        CHECK(table.at(1).b_value == 1000);
        for (int axis = 0; axis < 3; ++axis)
            CHECK(std::abs(table[1].direction[axis] - expected[axis]) < 1e-12);
    };
    check({"reorient", "SLP"}, {1, 0, 0});
    check({"flip", "x"}, {-1, 0, 0});
    check({"reorient", "SLP", "flip", "y"}, {-1, 0, 0});
    check({"rotate", "30deg"}, {std::sqrt(0.75), 0.5, 0});
    check({"transform", "0,2,0,0,-3,0,0,0,0,0,1,0", "--convention", "ras"}, {0, 1, 0});
}

TEST_CASE("treat-as changes no voxel, and leaves other readers of them alone") {
    vf::VolumeInfo info = placed({5, 4, 3}, int16);
    info.channels = 3;
    Random random(2);
    const vf::Volume input = noise(info, random);
    const vf::Volume vectors = steps({"treat-as", "colour", "treat-as", "vectors"})(input);
    CHECK((same_bytes(vectors, input) && vectors.info().content == Content::vectors));
    CHECK(steps({"treat-as", "labels", "use", "@input"})(input).info().content == Content::intensity);
    CHECK(distinct(steps({"treat-as", "labels", "subtract", "@input"})(input)) == std::set<double>{0});
    CHECK(steps({"treat-as", "color", "gaussian", "1vox"})(input).info().content == Content::colour);
    CHECK(steps({"treat-as", "vectors", "project", "c"})(input).info().content == Content::intensity);
    CHECK_REFUSED(vf::ArgumentError, "3 channels", steps({"treat-as", "vectors"})(slabs(uint8)));
}

TEST_CASE("a run on a texture fills the caller's memory too") {
    const vf::Volume input = slabs(uint8);
    vf::RunOptions options;
    options.output = vf::Volume(input.info());
    const vf::Pipeline smooth = vf::Gaussian{1_vox};
    smooth(vf::load_texture(vf::Device::get_default(), vf::as_source(input)), options);
    CHECK(same_bytes(*options.output, smooth(input)));
}

}  // namespace meaning_of_voxels
