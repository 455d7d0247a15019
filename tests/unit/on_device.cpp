#include <doctest/doctest.h>

#include <cmath>

#include "support/volumes.hpp"

namespace on_device {

using namespace vf::literals;
using enum vf::PixelType;

const vf::VolumeInfo info{{45, 37, 23}, uint8};

vf::RawBuffer buffer_of(const vf::Volume& volume) {
    return vf::RawBuffer::copy_of(vf::Device::get_default(), volume.frame(0).data, volume.info().bytes());
}

TEST_CASE("buffers and textures as either end, on either path, whole and in part") {
    test::Random random(1);
    const vf::Volume input = test::noise(info, random);
    const vf::Device device = vf::Device::get_default();
    const vf::Pipeline median = vf::Median{1_vox, vf::Border::wrap};
    for (const vf::Region& region : {info.whole(), {{3, 5, 7}, {20, 9, 4}}, {{0, 0, 0}, {45, 37, 2}}}) {
        const vf::Volume expected = median(input, {.region = region});
        const vf::VolumeInfo& result = expected.info();
        for (const vf::Path path : {vf::Path::automatic, vf::Path::buffer, vf::Path::texture}) {
            for (const auto& source :
                 {as_source(buffer_of(input), info), as_source(vf::Texture(device, input))}) {
                const vf::RawBuffer buffer = buffer_of(test::noise(result, random));
                const vf::Texture texture(device, test::noise(result, random), vf::HostMemory::alloc);
                median.run(source, as_sink(buffer, result), {.path = path, .region = region});
                median.run(source, as_sink(texture), {.path = path, .region = region});
                CHECK(test::same_bytes(vf::read(as_source(buffer, result)), expected));
                CHECK(test::same_bytes(texture.read().get(), expected));
            }
        }
    }
}

TEST_CASE("a resampling that ends in a texture gives the same voxels, with 3D image writes and without") {
    test::Random random(7);
    const vf::Device device = vf::Device::get_default();
    vf::DeviceInfo plainer = device.info();
    plainer.writes_textures = false;
    std::vector kinds{std::pair{uint8, vf::Texels::normalized}};
    if (test::with_gpu_kernels()) {
        kinds.insert(
            kinds.end(),
            {{uint16, vf::Texels::normalized}, {float32, vf::Texels::exact}, {int16, vf::Texels::exact}});
    }
    const vf::Pipeline turn =
        vf::Rotate{vf::Angle::from_degrees(30), vf::SpatialAxis::z, vf::Interpolation::hardware};
    for (const auto& [type, texels] : kinds) {
        const vf::Volume input = test::noise({info.extent, type}, random);
        const vf::RunOptions options{.path = vf::Path::texture, .region = {{{3, 5, 2}, {40, 30, 21}}}};
        const vf::Volume expected = turn(input, options);
        for (const vf::Device& own : {device, device.with_info(plainer)}) {
            const vf::Texture texture(own, input, vf::HostMemory::automatic, texels);
            CHECK(test::same_bytes(turn(texture, options).read().get(), expected));
        }
    }
}

TEST_CASE("the sampler's filter passes on no NaN that has no weight") {
    const vf::Volume input =
        test::filled({{20, 20, 20}, float32}, [](const vf::Index& at) { return at.z == 9 ? NAN : 5; });
    const vf::Volume result = vf::Pipeline(
        vf::Rotate{vf::Angle::from_degrees(30), vf::SpatialAxis::z, vf::Interpolation::hardware})(input);
    CHECK(test::value_at(result, {10, 10, 8}) == doctest::Approx(5));
    CHECK(std::isnan(test::value_at(result, {10, 10, 9})));
}

TEST_CASE("from buffer to buffer, a step takes no memory of its own") {
    test::Random random(2);
    const vf::Volume input = test::noise(info, random);
    const vf::Pipeline median = vf::Median{1_vox};
    const vf::Buffer<std::uint8_t> output(info.bytes());
    std::string log;
    median.run(as_source(buffer_of(input), info), as_sink(output, info),
               {.on_log = [&](const std::string& line) { log += line; }});
    CHECK(log.find("1 brick(s)") != std::string::npos);
    CHECK(log.find("on the device") != std::string::npos);
    CHECK(test::same_bytes(vf::Volume::view(output.read().get().data(), info.extent), median(input)));
}

TEST_CASE("a borrowed array holds the result when the run ends") {
    test::Random random(3);
    const vf::Volume input = test::noise(info, random);
    const vf::Pipeline median = vf::Median{1_vox};
    vf::Volume array(info);
    const auto lent =
        vf::Buffer<std::uint8_t>::borrow(array.mutable_data<std::uint8_t>(), info.bytes(), array.owner());
    median.run(as_source(input), as_sink(lent, info));
    CHECK(test::same_bytes(array, median(input)));
}

TEST_CASE("ends that cannot serve are refused") {
    const vf::Volume zeros(info);
    const vf::Pipeline median = vf::Median{1_vox};
    const vf::Buffer<std::uint8_t> first(info.bytes());
    const vf::Buffer<std::uint8_t> second(info.bytes());
    const auto run = [&](const vf::RawBuffer& output, const vf::VolumeInfo& described) {
        median.run(as_source(first, info), as_sink(output, described));
    };
    CHECK_REFUSED(vf::ArgumentError, "in place", run(first, info));
    CHECK_REFUSED(vf::ArgumentError, "the buffer has", run(second, {info.extent, int16}));
    CHECK_REFUSED(vf::ArgumentError, "the result is", run(second, {info.extent, int8}));
    CHECK_REFUSED(vf::ArgumentError, "the result is", run(second, {{37, 45, 23}, uint8}));
    CHECK_REFUSED(vf::ArgumentError, "one frame", run(second, {.times = 2}));
    CHECK_REFUSED(
        vf::Error, "read-only",
        run(vf::Buffer<std::uint8_t>::borrow(zeros.data<std::uint8_t>(), info.bytes(), zeros.owner()), info));
    const auto mapping = second.map_read();
    CHECK_REFUSED(vf::Error, "mapped", run(second, info));
}

}  // namespace on_device
