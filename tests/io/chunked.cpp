#include <doctest/doctest.h>

#include <algorithm>
#include <cstring>
#include <filesystem>
#include <random>

#include "core/tiling.hpp"
#include "platform/file.hpp"
#include "support/temporary_folder.hpp"
#include "volfilter/io.hpp"
#include "volfilter/preview.hpp"

namespace vf = volfilter;

namespace {

vf::Volume noise(const vf::Extent& extent) {
    vf::Volume volume(extent, vf::PixelType::uint16, vf::Geometry::from_spacing({0.8, 2.2, 3.5}));
    std::generate_n(volume.mutable_data<std::uint16_t>(), vf::voxel_count(extent), std::minstd_rand(1));
    return volume;
}

/// Writes in pieces with pitches, from the last to the first where the sink allows it.
void write_in_pieces(const vf::Volume& volume, vf::Sink& sink, vf::Extent piece) {
    sink.begin(volume.info());
    const vf::Layout layout = sink.layout();
    const bool in_order = layout.access == vf::Access::sequential;
    if (layout.access == vf::Access::chunked) piece = layout.chunk;
    if (in_order) piece = {volume.extent().x, piece.y, 1};
    const vf::Tiling pieces{volume.info().whole(), piece};
    for (std::int64_t i = 0; i < pieces.size(); ++i) {
        const vf::Region region = pieces[in_order ? i : pieces.size() - 1 - i];
        sink.write(0, region, volume.frame(0).part(region));
    }
    sink.commit();
}

}  // namespace

TEST_CASE("chunked formats take and give regions with pitches") {
    const test::TemporaryFolder folder;
    const vf::Volume volume = noise({150, 131, 19});
    for (const std::string name : {"a.tif", "a.ome.tif", "a.zarr", "a.dcm"}) {
        CAPTURE(name);
        write_in_pieces(volume, *vf::create(folder / name), {70, 50, 7});
        const auto source = vf::open(folder / name);
        CHECK(vf::same_grid(source->info().geometry, volume.geometry(), volume.extent()));
        CHECK(source->layout().working_memory <= 16U << 20);

        vf::Volume copy(volume.extent(), volume.type());
        const vf::Tiling pieces{volume.info().whole(), {67, 45, 5}};
        for (std::int64_t i = pieces.size() - 1; i >= 0; --i) {
            source->read(0, pieces[i], copy.mutable_frame(0).part(pieces[i]));
        }
        CHECK(std::memcmp(copy.frame(0).data, volume.frame(0).data, volume.info().bytes()) == 0);
    }
}

TEST_CASE("a chunked sink that is dropped leaves nothing") {
    const test::TemporaryFolder folder;
    const vf::Volume volume = noise({9, 8, 1});
    for (const std::string name : {"a.tif", "a.zarr", "a.dcm", "a.dicom", "a.png"}) {
        const auto sink = vf::create(folder / name);
        sink->begin(volume.info());
        sink->write(0, volume.info().whole(), volume.frame(0));
    }
    CHECK(std::filesystem::is_empty(folder.path()));
}

TEST_CASE("a preview does not depend on how the volume is cut") {
    const test::TemporaryFolder folder;
    const vf::Volume volume = noise({601, 20, 9});
    write_in_pieces(volume, *vf::create_preview(folder / "whole.png"), volume.extent());
    write_in_pieces(volume, *vf::create_preview(folder / "cut.png"), {77, 7, 2});
    CHECK(vf::read_small_file(folder / "whole.png", 1 << 24) ==
          vf::read_small_file(folder / "cut.png", 1 << 24));
}

TEST_CASE("a preview shows the patient's right on the left, at true proportions") {
    const test::TemporaryFolder folder;
    vf::Volume volume({40, 10, 4}, vf::PixelType::uint8, vf::Geometry::from_spacing({1, 2, 1}));
    for (std::int64_t i = 0; i < 1600; ++i) volume.mutable_data<std::uint8_t>()[i] = i % 40 >= 20 ? 1 : 0;
    write_in_pieces(volume, *vf::create_preview(folder / "p.png"), volume.extent());

    const vf::Volume picture = vf::read(folder / "p.png");
    const std::int64_t side = picture.extent().x;
    const auto is_white = [&](std::int64_t x, std::int64_t y) {
        return picture.data<std::uint8_t>()[(2 * side + y) * side + x] == 255;  // in the blue channel
    };
    CHECK(is_white(side / 8, side / 4));
    CHECK_FALSE(is_white(3 * side / 8, side / 4));
    int width = 0;
    int height = 0;
    for (std::int64_t i = 0; i < side / 2; ++i) {
        width += is_white(i, side / 4) ? 1 : 0;
        height += is_white(side / 8, i) ? 1 : 0;
    }
    CHECK(width == height);  // the bright half is 20 mm each way
}

TEST_CASE("a preview colours the greatest label") {
    const test::TemporaryFolder folder;
    vf::Volume volume(
        vf::VolumeInfo{.extent = {2, 2, 2}, .type = vf::PixelType::uint64, .content = vf::Content::labels});
    std::fill_n(volume.mutable_data<std::uint64_t>(), 8, ~std::uint64_t{0});
    write_in_pieces(volume, *vf::create_preview(folder / "p.png"), volume.extent());
    const vf::Volume picture = vf::read(folder / "p.png");
    const std::int64_t side = picture.extent().x;
    CHECK(picture.data<std::uint8_t>()[side / 4 * side + side / 4] >= 64);
}

TEST_CASE("a preview of a huge volume takes little memory") {
    const test::TemporaryFolder folder;
    const auto sink = vf::create_preview(folder / "p.png");
    sink->begin({.extent = {100000, 100000, 100000}});
    CHECK(sink->layout().working_memory < 10U << 20);
}
