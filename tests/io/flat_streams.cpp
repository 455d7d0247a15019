#include <doctest/doctest.h>

#include <clocale>
#include <cstdlib>
#include <cstring>
#include <locale>
#include <random>

#include "platform/pending_file.hpp"
#include "support/temporary_folder.hpp"
#include "volfilter/io.hpp"

namespace vf = volfilter;

namespace {

/// Values below `limit` in every byte: 256 gives noise that does not compress.
vf::Volume noise(const vf::VolumeInfo& info, unsigned limit = 256) {
    vf::Volume volume(info);
    std::minstd_rand random(1);
    std::byte* bytes = volume.mutable_frame(0).data;
    const std::size_t count = info.bytes();
    for (std::size_t i = 0; i < count; ++i) bytes[i] = static_cast<std::byte>((random() >> 8) % limit);
    return volume;
}

bool same_voxels(const vf::Volume& a, const vf::Volume& b) {
    return a.extent() == b.extent() && a.type() == b.type() && a.info().frames() == b.info().frames() &&
           std::memcmp(a.frame(0).data, b.frame(0).data, a.info().bytes()) == 0;
}

std::string bytes_of(const std::string& path) {
    return vf::read_small_file(path, 1 << 24);
}

/// Writes in pieces of `step`, from memory with gaps between the rows if `pitched`.
void write_in_pieces(const vf::Volume& volume, const std::string& path, const vf::Extent& step,
                     bool pitched) {
    const vf::Extent& n = volume.extent();
    const auto sink = vf::create(path, {.compress = true});
    sink->begin(volume.info());
    vf::Volume wider(step + vf::Extent{pitched ? 3 : 0, 0, 0}, volume.type());
    for (std::int64_t z = 0; z < n.z; z += step.z) {
        for (std::int64_t y = 0; y < n.y; y += step.y) {
            const vf::Region region = intersection({{0, y, z}, step}, volume.info().whole());
            const vf::VoxelSpan piece = wider.mutable_frame(0).part({{}, region.extent});
            copy_voxels(volume.frame(0).part(region), piece);
            sink->write(0, region, piece);
        }
    }
    sink->commit();
}

}  // namespace

TEST_CASE("compressed bytes do not depend on how the voxels arrive") {
    const test::TemporaryFolder folder;
    for (const unsigned limit : {4U, 256U}) {
        const vf::Volume volume = noise({{201, 130, 50}, vf::PixelType::int16}, limit);
        for (const std::string name : {"a.nii.gz", "a.mha"}) {
            write_in_pieces(volume, folder / name, volume.extent(), false);
            const std::string whole = bytes_of(folder / name);
            CHECK(same_voxels(vf::read(folder / name), volume));
            for (const vf::Extent step : {vf::Extent{201, 7, 1}, vf::Extent{201, 130, 13}}) {
                for (const bool pitched : {false, true}) {
                    write_in_pieces(volume, folder / name, step, pitched);
                    CHECK((bytes_of(folder / name) == whole));
                }
            }
        }
    }
}

TEST_CASE("a source skips ahead, fills pitched rows, and starts again for another run") {
    const test::TemporaryFolder folder;
    const vf::Volume volume = noise({.extent = {33, 20, 9}, .type = vf::PixelType::int16, .channels = 3});
    for (const std::string name : {"a.nii", "a.nii.gz", "a.mha", "a.nhdr", "a.vtk", "a.mgz"}) {
        CAPTURE(name);
        vf::write(volume, folder / name, {.compress = true});
        const auto source = vf::open(folder / name);
        for (const std::int64_t frame : {0, 2, 1, 1}) {
            for (const vf::Region region :
                 {vf::Region{{0, 4, 1}, {33, 5, 1}}, vf::Region{{0, 0, 6}, {33, 20, 3}}}) {
                vf::Volume wider(region.extent + vf::Extent{2, 1, 0}, volume.type());
                vf::Volume expected = wider.clone();
                source->read(frame, region, wider.mutable_frame(0).part({{}, region.extent}));
                copy_voxels(volume.frame(frame).part(region),
                            expected.mutable_frame(0).part({{}, region.extent}));
                CHECK(same_voxels(wider, expected));
            }
        }
    }
}

TEST_CASE("uncompressed outputs can be mapped, also through a picked time point") {
    const test::TemporaryFolder folder;
    const vf::Volume volume = noise({.extent = {5, 4, 3}, .type = vf::PixelType::float64, .times = 2});
    for (const std::string name : {"a.nii", "a.hdr", "a.nrrd", "a.nhdr", "a.mha", "b.mhd"}) {
        CAPTURE(name);
        vf::write(volume, folder / name);
        const auto source = vf::open(folder / name, {.time = 1});
        REQUIRE(source->layout().lending == vf::Lending::mapped);
        const auto loan = source->lend(0, source->info().whole());
        CHECK(std::memcmp(loan.voxels.data, volume.frame(1).data, volume.info().frame_bytes()) == 0);
        CHECK(source->files() == vf::create(folder / name)->files());
    }
}

TEST_CASE("a small region of a huge file is read without the rest") {
    const test::TemporaryFolder folder;
    const vf::Volume patch = noise({{16, 16, 16}});
    const vf::Region region{{4000, 4000, 4000}, patch.extent()};
    {
        vf::PendingFile sparse(folder / "huge.raw", {});
        for (std::int64_t row = 0; row < 256; ++row) {
            sparse.file().write_at(((4000 + row / 16) * 4016 + 4000 + row % 16) * 4016 + 4000,
                                   {patch.frame(0).row(row % 16, row / 16), 16});
        }
        sparse.commit();
    }
    const auto source = vf::open(folder / "huge.raw", {.raw = vf::RawLayout::parse("4016x4016x4016:uint8")});
    CHECK(source->layout().access == vf::Access::random);
    CHECK(source->layout().working_memory == 0);
    vf::Volume found(patch.info());
    source->read(0, region, found.mutable_frame(0));
    CHECK(same_voxels(found, patch));
}

TEST_CASE("a sink keeps to little memory, and leaves nothing without a commit") {
    const test::TemporaryFolder folder;
    for (const std::string name : {"a.nii.gz", "a.hdr", "a.mhd"}) {
        const auto sink = vf::create(folder / name, {.compress = true});
        sink->begin({{8, 8, 8}});
        CHECK(sink->layout().working_memory < 600 << 10);
        sink->discard();
        CHECK(std::filesystem::is_empty(folder.path()));
        sink->begin({{256, 256, 256}});
        CHECK(sink->layout().working_memory < 4 << 20);
    }
    CHECK(std::filesystem::is_empty(folder.path()));
}

TEST_CASE("a new grid or content leaves no stale NIfTI fields") {
    const test::TemporaryFolder folder;
    vf::VolumeInfo info{{4, 5, 6}, vf::PixelType::uint8, vf::Geometry::from_spacing({1, 2, 3})};
    info.content = vf::Content::labels;
    vf::write(vf::Volume(info), folder / "a.nii");
    std::string bytes = bytes_of(folder / "a.nii");
    const auto field = [&](std::size_t offset) {
        float value = 0;
        std::memcpy(&value, &bytes[offset], sizeof value);
        return value;
    };
    constexpr std::size_t cal_max = 124, sform_code = 254, qoffset_x = 268, sform_x = 292;
    const float ten = 10;
    std::memcpy(&bytes[qoffset_x], &ten, sizeof ten);
    std::memcpy(&bytes[cal_max], &ten, sizeof ten);
    bytes[sform_code] = 4;
    vf::PendingFile edited(folder / "a.nii", {});
    edited.file().write(std::as_bytes(std::span(bytes)));
    edited.commit();

    info = vf::open(folder / "a.nii")->info();
    CHECK(info.content == vf::Content::labels);
    info.geometry = info.geometry.starting_at({2, 1, 0});
    info.content = vf::Content::intensity;
    vf::write(vf::Volume(info), folder / "b.nii");
    bytes = bytes_of(folder / "b.nii");
    CHECK(field(sform_x) == 2);
    CHECK(field(qoffset_x) == 12);
    CHECK(bytes[sform_code] == 4);
    CHECK(field(cal_max) == 0);
    CHECK(vf::open(folder / "b.nii")->info().content == vf::Content::intensity);
}

TEST_CASE("text in a header stays text") {
    const test::TemporaryFolder folder;
    vf::VolumeInfo info{{2, 2, 2}};
    const std::string note = "a\\n\ntype: float\nElementType = MET_FLOAT\n\n";
    info.metadata = {{"nrrd.key.note", note}, {"nrrd.content", note},  {"nrrd.key.sizes: 1", "x"},
                     {"meta.key.note", note}, {"meta.key.NDims", "2"}, {"info.secret", "hidden"}};
    const vf::Volume volume = noise(info);
    for (const std::string name : {"a.nrrd", "a.mha"}) {
        int warnings = 0;
        vf::write(volume, folder / name, {[&](const std::string&) { ++warnings; }});
        CHECK(warnings == 2);  // the other format's keys, and the key that would be a field
        CHECK(same_voxels(vf::read(folder / name), volume));
        CHECK(bytes_of(folder / name).find("hidden") == std::string::npos);
    }
    CHECK(vf::open(folder / "a.nrrd")->info().metadata.at("nrrd.key.note") == note);
}

TEST_CASE("spacing survives a locale with a decimal comma") {
    const test::TemporaryFolder folder;
    const std::string build = "localedef -i de_DE -f ISO-8859-1 '" + folder / "comma" + "'";
    REQUIRE_MESSAGE(std::system(build.c_str()) == 0, "this test needs the package 'locales'");
    setenv("LOCPATH", folder.path().c_str(), 1);
    const std::locale before = std::locale::global(std::locale("comma"));
    CHECK(std::string(std::localeconv()->decimal_point) == ",");
    const vf::Vec3<double> spacing{0.8, 2.2, 3.5};
    for (const std::string name : {"a.nrrd", "a.mha", "a.vtk"}) {
        vf::write(vf::Volume({1000, 2, 2}, vf::PixelType::uint8, vf::Geometry::from_spacing(spacing)),
                  folder / name);
        CHECK((vf::read(folder / name).geometry().spacing() == spacing));
        CHECK(bytes_of(folder / name).find("0.8") != std::string::npos);
    }
    std::locale::global(before);
    unsetenv("LOCPATH");
}
