#include <doctest/doctest.h>

#include "core/text.hpp"
#include "platform/recycling.hpp"
#include "support/volumes.hpp"

using namespace vf::literals;
using vf::ArgumentError;
using Words = std::vector<std::string>;

TEST_CASE("lengths carry a unit") {
    const auto geometry = vf::Geometry::from_spacing({0.5, 1, 2});
    CHECK(vf::Length::parse("2mm").in_voxels(geometry) == vf::Vec3<double>{4, 2, 1});
    CHECK(vf::Length::parse("500UM").in_voxels(geometry) == vf::Vec3<double>{1, 0.5, 0.25});
    CHECK(vf::Length::parse("1x0x2.5vox").in_voxels(geometry) == vf::Vec3<double>{1, 0, 2.5});
    CHECK_REFUSED(ArgumentError, "2mm", vf::Length::parse("2"));
    CHECK_REFUSED(ArgumentError, "2vox", vf::Length::parse("2"));
    CHECK_REFUSED(ArgumentError, "--spacing", (2_mm).in_voxels({}));
    for (const char* wrong : {"", "mm", "1x2mm", "1,5mm", "nanmm", "infvox", "-1vox", "2in"}) {
        CHECK_THROWS_AS(vf::Length::parse(wrong).in_voxels(geometry), ArgumentError);
    }
}

TEST_CASE("a block is recycled only once it is released, and a new volume is zero all the same") {
    const vf::VolumeInfo info{{100, 100, 30}};
    vf::Volume first = vf::recycling::volume(info);
    std::uint8_t* voxels = first.mutable_data<std::uint8_t>();
    std::fill_n(voxels, info.bytes(), 7);
    const vf::Volume second = vf::recycling::volume(info);
    CHECK(second.data<std::uint8_t>() != voxels);
    first = {};
    CHECK(test::values_of(vf::Volume(info)) == test::Values(info.bytes()));
    CHECK(vf::recycling::volume(info).data<std::uint8_t>() == voxels);
}

TEST_CASE("sizes in bytes") {
    CHECK(vf::text::parse_bytes("64MiB") == 64 << 20);
    CHECK(vf::text::parse_bytes("1.5gb") == 1'500'000'000);
    for (const std::size_t bytes : {1UL, 1025UL, 1'000'001UL, 123'456'789'012UL}) {
        CHECK(vf::text::parse_bytes(vf::text::format_bytes(bytes)) >= bytes);
    }
    for (const char* wrong : {"", "0MiB", "-1GiB", "lots", "1e30GiB"}) {
        CHECK_THROWS_AS(vf::text::parse_bytes(wrong), ArgumentError);
    }
}

TEST_CASE("a view stands on the caller's memory, and keeps its owner") {
    auto owner = std::make_shared<const std::vector<std::int16_t>>(24, 5);
    const std::weak_ptr<const void> alive = owner;
    vf::Volume view = vf::Volume::view(owner->data(), {2, 3, 4}, owner);
    CHECK(view.data<std::int16_t>() == owner->data());
    owner.reset();
    CHECK_FALSE(alive.expired());
    CHECK_THROWS_AS(view.mutable_data<std::int16_t>(), ArgumentError);
    CHECK_THROWS_AS(view.data<float>(), ArgumentError);
    view = view.clone();
    CHECK(alive.expired());
    CHECK(view.mutable_data<std::int16_t>()[23] == 5);
}

TEST_CASE("impossible sizes are refused") {
    CHECK_THROWS_AS(vf::Volume({0, 1, 1}, vf::PixelType::uint8), ArgumentError);
    CHECK_THROWS_AS(vf::Volume({1 << 27, 1 << 27, 1 << 27}, vf::PixelType::uint8), ArgumentError);
    CHECK_THROWS_AS(vf::Volume({1 << 18, 1 << 18, 1 << 18}, vf::PixelType::uint8), vf::MemoryError);
}

TEST_CASE("orientation letters name where the axes point to") {
    const auto geometry = vf::Geometry::from_affine({{{0, 0, -3, 1}, {-1, 0, 0, 2}, {0, 2, 0, 3}}});
    CHECK(geometry.orientation() == "PSL");
    CHECK(geometry.spacing() == vf::Vec3<double>{1, 2, 3});
    CHECK(geometry.starting_at({1, 1, 1}).to_world({}) == vf::Vec3<double>{-2, 1, 5});
}

TEST_CASE("steps are written as they are read") {
    const auto parse = [](const Words& words) { return vf::Pipeline::parse(words, vf::filter_catalogue()); };
    const Words words{"median",    "1x1x0vox", "--shape=ball", "gaussian",  "--fwhm=2mm", "--border=constant",
                      "--fill=-5", "subtract", "-3.5",         "threshold", "-1..2",      "threshold",
                      "otsu",      "--below"};
    CHECK(parse(words).words() == words);
    CHECK((vf::Median{1_vox} | vf::Gaussian{vf::mm(1.5)}).words() ==
          Words{"median", "1vox", "gaussian", "1.5mm"});
    CHECK(parse({"Gaussian", "1MM", "--border", "Wrap"}).words() ==
          Words{"gaussian", "1mm", "--border=wrap"});

    CHECK_REFUSED(ArgumentError, "did you mean 'gaussian'", parse({"gausian", "1mm"}));
    CHECK_REFUSED(ArgumentError, "did you mean '--border'", parse({"median", "1vox", "--boarder", "wrap"}));
    CHECK_REFUSED(ArgumentError, "radius (length) is missing", parse({"median"}));
    CHECK_REFUSED(ArgumentError, "from 0.1 to 100", parse({"gaussian", "1vox", "--truncate", "0"}));
    CHECK_REFUSED(ArgumentError, "at most 1000 steps", parse(Words(1001, "gaussian")));
}
