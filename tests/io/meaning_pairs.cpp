// A random volume of each content goes through every pair of formats, and keeps all that both can hold.

#include <doctest/doctest.h>

#include <cmath>
#include <random>

#include "support/temporary_folder.hpp"
#include "volfilter/io.hpp"

namespace vf = volfilter;

namespace {

constexpr int absent_label = 4;

struct Holder {
    std::string name;
    /// The contents that it takes.
    std::string contents = "intensity mask labels vectors colour";
    bool has_times = true;
    /// Besides those of colour.
    bool has_channels = true;
    /// For more than the content and the unit.
    bool has_room = true;
    /// One slice of bytes, with no place in the world.
    bool is_picture = false;
    /// DICOM's segments need a place, and get a colour if they have none.
    bool has_segments = false;

    bool takes(const vf::VolumeInfo& info) const {
        return contents.find(to_string(info.content)) != std::string::npos &&
               (has_times || info.times == 1) &&
               (has_channels || info.channels == 1 || info.content == vf::Content::colour) &&
               (!is_picture || (info.extent.z == 1 && info.type == vf::PixelType::uint8));
    }
};

const std::vector<Holder> holders{
    {"nii"},
    {"hdr.gz"},
    {"nrrd"},
    {"seg.nrrd", "mask labels"},
    {"mha"},
    {"mgz"},
    {.name = "mrc", .contents = "intensity mask labels", .has_channels = false},
    {.name = "vtk", .has_times = false, .has_room = false},
    {"tif"},
    {"ome.tif"},
    {"zarr"},
    {.name = "dcm", .contents = "intensity mask labels colour", .has_channels = false},
    {.name = "seg.dcm", .contents = "mask labels", .has_segments = true},
    {.name = "png", .has_times = false, .is_picture = true},
};

vf::Volume meaningful(vf::Content content, std::int64_t times, std::int64_t channels, std::int64_t depth,
                      std::mt19937& random) {
    using enum vf::Content;
    const auto below = [&](unsigned limit) { return static_cast<std::uint8_t>(random() % limit); };
    const auto colour_at_random = [&] { return vf::Meaning::Colour{below(256), below(256), below(256)}; };
    const double angle = below(100) / 16.0;
    const double c = std::cos(angle);
    const double s = std::sin(angle);
    vf::VolumeInfo info{{5 + below(4), 5 + below(4), depth},
                        content == vectors     ? vf::PixelType::float32
                        : content == intensity ? vf::PixelType::int16
                                               : vf::PixelType::uint8,
                        vf::Geometry::from_affine({{{c, -2 * s, 0, 10}, {s, 2 * c, 0, -20}, {0, 0, 3, 30}}})};
    info.times = times;
    info.channels = channels;
    info.content = content;
    vf::Meaning& meaning = info.meaning;
    meaning.frame_of_reference = "1.2.3." + std::to_string(random());
    if (content == intensity) meaning.unit = times > 1 ? "Bq/ml" : "HU";
    for (std::int64_t time = 0; times > 1 && time < times; ++time) {
        const auto turn = angle + static_cast<double>(time);
        meaning.gradients.push_back(
            {time == 0 ? 0 : 500.0 * (1 + below(4)),
             time == 0 ? vf::Vec3<double>{}
                       : vf::Vec3<double>{0.6 * std::cos(turn), 0.6 * std::sin(turn), 0.8}});
    }
    for (std::int64_t channel = 0; content == intensity && channels > 1 && channel < channels; ++channel) {
        meaning.channel_names.push_back("dye <" + std::to_string(random()) + ">");
        meaning.channel_colours.emplace_back(colour_at_random());
    }
    for (std::int64_t label = 1; content == labels && label <= absent_label; ++label) {
        meaning.label_names[label] = "\u00d8 \"" + std::to_string(random()) + "\" = a\\b";
        if (label % 2 == 0) meaning.label_colours[label] = colour_at_random();
    }

    vf::Volume volume(info);
    vf::visit_type(info.type, [&]<class T>(T) {
        T* const values = volume.mutable_data<T>();
        for (std::size_t i = 0; i < info.bytes() / sizeof(T); ++i)
            values[i] = static_cast<T>(below(content == mask     ? 2
                                             : content == labels ? absent_label
                                                                 : 200) -
                                       (std::is_signed_v<T> ? 100 : 0));
    });
    return volume;
}

std::vector<double> values_of(const vf::Volume& volume) {
    return vf::visit_type(volume.type(), [&]<class T>(T) {
        return std::vector<double>(volume.data<T>(), volume.data<T>() + volume.info().bytes() / sizeof(T));
    });
}

/// Takes out the label that has no voxels, and so no segment, and the colours that segments have gained.
void allow_for_segments(vf::Meaning& found, vf::Meaning& given) {
    given.label_names.erase(absent_label);
    given.label_colours.erase(absent_label);
    std::erase_if(found.label_colours,
                  [&](const auto& entry) { return !given.label_colours.contains(entry.first); });
    found.channel_colours.resize(given.channel_colours.size());
}

void check_meaning(const vf::Meaning& found, const vf::Meaning& given) {
    CHECK(found.label_names == given.label_names);
    CHECK(found.label_colours == given.label_colours);
    CHECK(found.channel_names == given.channel_names);
    CHECK(found.channel_colours == given.channel_colours);
    REQUIRE(found.gradients.size() == given.gradients.size());
    for (std::size_t i = 0; i < given.gradients.size(); ++i) {
        CHECK(found.gradients[i].b_value == doctest::Approx(given.gradients[i].b_value));
        for (int axis = 0; axis < 3; ++axis)
            CHECK(found.gradients[i].direction[axis] == doctest::Approx(given.gradients[i].direction[axis]));
    }
}

}  // namespace

TEST_CASE("each content survives every pair of formats") {
    using enum vf::Content;
    std::mt19937 random(17);
    const test::TemporaryFolder folder;
    int number = 0;
    for (const auto& [content, times, channels, depth] : {std::tuple{intensity, 1, 1, 4},
                                                          {intensity, 3, 1, 2},
                                                          {intensity, 1, 2, 3},
                                                          {mask, 1, 1, 1},
                                                          {labels, 1, 1, 3},
                                                          {labels, 1, 1, 1},
                                                          {vectors, 1, 3, 3},
                                                          {colour, 1, 3, 2},
                                                          {colour, 1, 3, 1}}) {
        for (const Holder& first : holders) {
            const vf::Volume given = meaningful(content, times, channels, depth, random);
            if (!first.takes(given.info())) continue;
            const std::string from = folder / (std::to_string(++number) + "." + first.name);
            vf::write(given, from);
            for (const Holder& second : holders) {
                if (!second.takes(given.info()) || (first.is_picture && second.has_segments)) continue;
                const std::string to = folder / (std::to_string(++number) + "." + second.name);
                INFO(to_string(given.info().content), " of ", given.info().frames(), " frames, ", first.name,
                     " to ", second.name);
                const vf::Volume between = vf::read(from);
                vf::write(between, to);
                const vf::Volume found = vf::read(to);
                std::vector<double> expected = values_of(given);
                // PNG paints a mask of any other type in black and white.
                const bool is_painted =
                    second.is_picture && content == mask && between.type() != vf::PixelType::uint8;
                for (double& value : expected) value *= is_painted ? 255 : 1;
                CHECK(values_of(found) == expected);
                CHECK(found.info().channels == given.info().channels);
                const bool has_place = !first.is_picture && !second.is_picture;
                CHECK((!has_place || same_grid(found.geometry(), given.geometry(), given.extent())));
                CHECK(found.info().content == given.info().content);
                CHECK(found.info().meaning.unit == given.info().meaning.unit);
                if (!first.has_room || !second.has_room) continue;
                vf::Meaning meaning = found.info().meaning;
                vf::Meaning before = given.info().meaning;
                if (first.has_segments || second.has_segments) allow_for_segments(meaning, before);
                check_meaning(meaning, before);
                CHECK(meaning.frame_of_reference == (has_place ? before.frame_of_reference : ""));
            }
        }
    }
}
