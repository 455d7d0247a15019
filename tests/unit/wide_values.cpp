#include <doctest/doctest.h>

#include <numeric>

#include "volfilter/compute.hpp"
#include "volfilter/outline.hpp"

namespace vf = volfilter;

namespace {

constexpr std::uint64_t first_wide_id = (std::uint64_t{1} << 60) + 1;

vf::Volume wide_ids(std::uint64_t first) {
    vf::Volume ids({100, 1, 1}, vf::PixelType::uint64);
    std::iota(ids.mutable_data<std::uint64_t>(), ids.mutable_data<std::uint64_t>() + 100, first);
    return ids;
}

}  // namespace

TEST_CASE("a prepared pipeline finds new codes for each 64-bit input") {
    const vf::Volume output({100, 1, 1}, vf::PixelType::uint64);
    const vf::Pipeline steps = vf::Median{vf::vox(1)} | vf::Flip{};
    vf::Prepared prepared = steps.prepare(wide_ids(1), output).get();
    for (const std::uint64_t first : {first_wide_id, std::uint64_t{7}, first_wide_id + 50}) {
        prepared.run(wide_ids(first), output);
        for (int x = 0; x < 100; ++x) REQUIRE(output.data<std::uint64_t>()[x] == first + 99 - x);
    }
}

TEST_CASE("an outline of 64-bit moves needs only their region") {
    const vf::Outline outline(vf::Pipeline(vf::Flip{}), wide_ids(1).info());
    CHECK(outline.result().type == vf::PixelType::uint64);
    CHECK(outline.needs({{0, 0, 0}, {10, 1, 1}}).start.x == 90);
}

TEST_CASE("a report in several parts has the digits of every label") {
    const vf::Report table = vf::Pipeline(vf::LabelStats{}).measure(wide_ids(first_wide_id)).at(0);
    REQUIRE(table.rows.size() == 100);
    for (std::size_t row = 0; row < 100; ++row)
        CHECK(table.digits.at({row, 0}) == std::to_string(first_wide_id + row));
}

TEST_CASE("a cast keeps the names of labels") {
    vf::VolumeInfo info = wide_ids(1).info().treated_as(vf::Content::labels);
    info.meaning.label_names = {{2, "liver"}};
    const vf::Outline outline(vf::Pipeline(vf::Cast{vf::PixelType::uint8}), info);
    CHECK(outline.result().meaning.label_names == info.meaning.label_names);
}
