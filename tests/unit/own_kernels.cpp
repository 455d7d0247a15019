#include <doctest/doctest.h>

#include "support/volumes.hpp"

using namespace vf::literals;
using enum vf::PixelType;

namespace {

/// Weighs each neighbour along an axis differently, so that a wrong one shows.
const vf::KernelSource shifted{R"(
    #pragma volfilter reach 2x1x1vox
    #pragma volfilter parameter gain 1
    #pragma volfilter output float32
    float filter(VF_VOLUME, float gain) {
        return gain * (vf_at(2, 0, 0) + 2 * vf_at(0, -1, 0) + 4 * vf_at(0, 0, 1)) + vf_position.x * vf_spacing.z;
    })",
                               "shifted.cl"};

}  // namespace

TEST_CASE("a user's kernel gets borders, types, parameters and bricks") {
    test::Random random(1);
    const vf::Volume input =
        test::noise({{37, 20, 11}, int16, vf::Geometry::from_spacing({1, 1, 3})}, random);
    const auto at = [&](std::int64_t x, std::int64_t y, std::int64_t z) {
        return test::value_at(input, {x % 37, (y + 20) % 20, z % 11});
    };
    const vf::Volume expected = test::filled({input.extent(), float32}, [&](const vf::Index& i) {
        return 2 * (at(i.x + 2, i.y, i.z) + 2 * at(i.x, i.y - 1, i.z) + 4 * at(i.x, i.y, i.z + 1)) +
               3.0 * static_cast<double>(i.x);
    });
    const vf::Pipeline step = vf::KernelFilter{shifted, {{"gain", 2}}, vf::Border::wrap};
    for (test::Schedule schedule : {test::own_schedule(), test::texture_schedule()}) {
        CHECK(test::same_bytes(step(input, schedule.options), expected));
        schedule.options.memory = 20'000;
        schedule.options.host_memory = vf::HostMemory::copy;
        CHECK(test::same_bytes(step(input, schedule.options), expected));
    }
}

TEST_CASE("32-bit labels stay exact as long values") {
    const vf::Volume labels = test::volume_of({{2, 1, 1}, uint32}, {4e9 + 1, 0x1p32 - 1});
    const vf::Pipeline next = vf::KernelFilter{
        {"#pragma volfilter values long\nlong filter(VF_VOLUME) { return vf_at(0, 0, 0) + 1; }"}};
    CHECK(test::values_of(next(labels)) == test::Values{4e9 + 2, 0x1p32 - 1});
}

TEST_CASE("mistakes in a user's kernel are named") {
    const vf::Volume input({9, 9, 9}, int16);
    const auto run = [&](const vf::KernelFilter& filter) { vf::Pipeline{filter}(input); };
    CHECK_REFUSED(vf::Error, "shifted.cl reads beyond its reach", run({.source = shifted, .reach = 1_vox}));
    CHECK_REFUSED(vf::ArgumentError, "did you mean 'gain'", run({shifted, {{"gian", 2}}}));
    CHECK_REFUSED(vf::ArgumentError, "a.cl:2:", run({{"\n#pragma volfilter reach 1", "a.cl"}}));
    CHECK_REFUSED(vf::BuildError,
                  "a.cl:2:", run({{"float filter(VF_VOLUME) {\n return nonsense; }", "a.cl"}}));
}
