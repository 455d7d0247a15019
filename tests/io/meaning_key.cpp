#include "io/common/meaning_key.hpp"

#include <doctest/doctest.h>

#include "core/affine.hpp"

namespace {

using namespace volfilter;

VolumeInfo bare_for_key() {
    VolumeInfo info{{4, 5, 6}, PixelType::int16, Geometry::from_spacing({1, 2, 3})};
    info.times = info.channels = 2;
    return info;
}

VolumeInfo full_for_key() {
    VolumeInfo info = bare_for_key();
    info.content = Content::labels;
    info.meaning = {.unit = "Bq/ml",
                    .label_names = {{-3, "a \"b\"\n"}, {7'000'000'001, "Gro\u00dfhirn"}},
                    .channel_names = {"DAPI", ""},
                    .gradients = {{0, {}}, {1000, {0.6, 0, 0.8}}},
                    .frame_of_reference = "1.2.3",
                    .label_colours = {{-3, {0, 128, 255}}},
                    .channel_colours = {std::nullopt, Meaning::Colour{1, 2, 3}}};
    return info;
}

VolumeInfo after_key(const std::string& key, VolumeInfo info = bare_for_key()) {
    io::apply_meaning_key(key, info);
    return info;
}

}  // namespace

TEST_CASE("our key holds every part of the meaning, in one line of ASCII") {
    CHECK(io::meaning_key(bare_for_key()).empty());
    const Meaning expected = full_for_key().meaning;
    const std::string key = io::meaning_key(full_for_key());
    CHECK(io::is_meaning_key(key));
    for (const char c : key) REQUIRE((c >= ' ' && c <= '~'));
    const VolumeInfo read = after_key(key + std::string(3, '\0'));
    CHECK(read.content == Content::labels);
    CHECK(read.meaning.unit == expected.unit);
    CHECK(read.meaning.label_names == expected.label_names);
    CHECK(read.meaning.label_colours == expected.label_colours);
    CHECK(read.meaning.channel_names == expected.channel_names);
    CHECK(read.meaning.channel_colours == expected.channel_colours);
    CHECK(read.meaning.gradients == expected.gradients);
    CHECK(read.meaning.frame_of_reference == expected.frame_of_reference);
    CHECK(io::as_utf8("Gro\xdf") == "Gro\u00df");
}

TEST_CASE("a short key keeps the content") {
    const std::string key = io::meaning_key(full_for_key(), 80);
    CHECK(key.size() <= 80);
    CHECK(after_key(key).content == Content::labels);
    CHECK(io::meaning_key(full_for_key(), 10).empty());
}

TEST_CASE("a key that another program has left stale does no harm") {
    const std::string key = io::meaning_key(full_for_key());
    VolumeInfo other = bare_for_key();
    other.extent.x = 3;
    other.geometry.affine = flip_lps(other.geometry.affine);
    CHECK(io::meaning_key(after_key(key, other)).empty());

    VolumeInfo real = bare_for_key();
    real.type = PixelType::float32;
    CHECK(after_key(key, real).content == Content::intensity);
    CHECK(after_key(key, real).meaning.label_names.empty());
    CHECK(after_key(key, real).meaning.unit.empty());

    VolumeInfo turned = bare_for_key();
    turned.geometry.affine = flip_lps(turned.geometry.affine);
    const Meaning meaning = after_key(key, turned).meaning;
    CHECK(meaning.frame_of_reference.empty());
    CHECK(meaning.gradients.empty());
}

TEST_CASE("a damaged key says what it still can") {
    const std::string key = io::meaning_key(full_for_key());
    for (std::size_t length = 0; length < key.size(); ++length)
        REQUIRE(after_key(key.substr(0, length)).content == Content::intensity);
    const std::string rest =
        R"(,"size":[4,5,6,2,2],"content":"colour","unit":"HU","channel_names":[1,2],"new":{}})";
    const VolumeInfo read = after_key(R"({"volfilter":1)" + rest);
    CHECK(read.content == Content::intensity);
    CHECK(read.meaning.unit == "HU");
    CHECK(read.meaning.channel_names.empty());
    CHECK(after_key(R"({"volfilter":2)" + rest).meaning.unit.empty());
}
