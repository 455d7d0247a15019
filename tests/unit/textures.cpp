#include <doctest/doctest.h>

#include <numeric>

#include "support/volumes.hpp"

using namespace vf::literals;
using enum vf::PixelType;
using vf::ArgumentError;
using vf::HostMemory;

namespace {

constexpr std::array strategies{HostMemory::automatic, HostMemory::use, HostMemory::alloc, HostMemory::copy};

vf::Kernel kernel(const char* name, const vf::Device& device = vf::Device::get_default()) {
    return vf::Kernel::from_source(R"(
        #include <volfilter.cl>
        kernel void fetch(read_only image3d_t voxels, global long* values) {
            const int3 at = vf_global_position();
            values[(at.z * get_global_size(1) + at.y) * get_global_size(0) + at.x] = vf_read_integer(voxels, at);
        }
        kernel void sample(read_only image3d_t voxels, sampler_t sampler, float3 point, global float* value) {
            *value = vf_sample(voxels, sampler, point);
        }
        kernel void paint(write_only image3d_t target, float value) {
            vf_write(target, vf_global_position(), value);
        })",
                                   name, device);
}

test::Values fetched(const vf::Texture& texture) {
    const vf::Buffer<std::int64_t> values(voxel_count(texture.extent()), texture.device());
    kernel("fetch", texture.device())(texture.extent(), texture, values);
    const std::vector<std::int64_t> all = values.read().get();
    return {all.begin(), all.end()};
}

vf::Volume counting(const vf::Extent& extent, vf::PixelType type, double first) {
    test::Values values(voxel_count(extent));
    std::iota(values.begin(), values.end(), first);
    return test::volume_of({extent, type}, values);
}

vf::Device alpha_only() {
    vf::DeviceInfo info = vf::Device::get_default().info();
    info.red_textures = false;
    return vf::Device::get_default().with_info(info);
}

}  // namespace

TEST_CASE("every 8- and 16-bit value comes back exactly, by every strategy and format") {
    const std::vector volumes{counting({3, 3, 3}, uint8, 1),          counting({16, 16, 1}, uint8, 0),
                              counting({4, 8, 8}, int8, -128),        counting({64, 32, 32}, uint16, 0),
                              counting({32, 32, 64}, int16, -32768),  counting({5, 1, 3}, uint32, 4e9),
                              counting({1, 1, 1}, int32, -0x1p31 + 1)};
    for (const vf::Device& device :
         {vf::Device::get_default(), alpha_only(), test::as_gpu(vf::Device::get_default())}) {
        for (const vf::Volume& volume : volumes) {
            for (const HostMemory strategy : strategies) {
                for (const vf::Texels texels :
                     {vf::Texels::exact, vf::Texels::normalized, vf::Texels::automatic}) {
                    if (texels == vf::Texels::normalized && size_of(volume.type()) > 2) continue;
                    INFO(to_string(volume.type()), " ", to_string(strategy), " red ",
                         device.info().red_textures);
                    const vf::Texture texture(device, volume, strategy, texels);
                    CHECK(test::largest_difference(fetched(texture), test::values_of(volume)) == 0);
                    CHECK(test::same_bytes(texture.read().get(), volume));
                    if (strategy != HostMemory::automatic) CHECK(texture.host_memory() == strategy);
                }
            }
        }
    }
}

TEST_CASE("a mapping of a region has honest pitches") {
    const vf::Volume volume = counting({7, 5, 4}, uint16, 0);
    const vf::Texture texture(vf::Device::get_default(), volume, HostMemory::alloc);
    const vf::Region region{{2, 1, 1}, {3, 2, 2}};
    {
        const auto part = texture.map_write<std::uint16_t>(region);
        CHECK(part.extent() == region.extent);
        CHECK(part(2, 1, 1) == test::value_at(volume, {4, 2, 2}));
        const auto* bytes = reinterpret_cast<const std::byte*>(part.row(0, 0));
        CHECK(bytes + part.row_pitch() + part.slice_pitch() ==
              reinterpret_cast<const std::byte*>(part.row(1, 1)));
        part(2, 1, 1) = 999;
    }
    texture.map_discard<std::uint16_t>({{0, 0, 0}, {1, 1, 1}})(0, 0, 0) = 888;
    test::Values expected = test::values_of(volume);
    expected[(2 * 5 + 2) * 7 + 4] = 999;
    expected[0] = 888;
    CHECK(fetched(texture) == expected);
    CHECK_REFUSED(ArgumentError, "does not lie within",
                  texture.map_read<std::uint16_t>({{5, 0, 0}, {3, 1, 1}}));
    CHECK_REFUSED(ArgumentError, "holds uint16", texture.map_read<float>());
}

TEST_CASE("a launch that would break the mapping rules is refused, with the argument named") {
    const vf::Device device = vf::Device::get_default();
    const vf::Volume volume = counting({3, 3, 3}, uint8, 1);
    const vf::Texture texture(device, volume, HostMemory::alloc);
    const auto paint = [](const vf::Texture& target) {
        kernel("paint")(target.extent(), target, 300.0F).get();
    };
    {
        const auto writing = texture.map_write<std::uint8_t>();
        CHECK_REFUSED(ArgumentError, "voxels) is mapped for writing", fetched(texture));
        CHECK_REFUSED(ArgumentError, "mapped for writing", texture.map_read<std::uint8_t>());
        CHECK_REFUSED(ArgumentError, "mapped for writing", vf::Pipeline(vf::Gaussian{1_vox})(texture));
    }
    {
        const auto reading = texture.map_read<std::uint8_t>();
        CHECK(fetched(texture) == test::values_of(volume));
        CHECK_REFUSED(ArgumentError, "target) is mapped for reading", paint(texture));
    }
    paint(texture);
    CHECK(fetched(texture) == test::Values(27, 255));

    const vf::Texture lent(device, volume, HostMemory::use);
    CHECK_REFUSED(ArgumentError, "target) is read-only", paint(lent));
    CHECK_REFUSED(ArgumentError, "read-only", lent.map_write<std::uint8_t>());
    CHECK(lent.map_read<std::uint8_t>()(2, 2, 2) == 27);
}

TEST_CASE("a borrowed texture shows what kernels wrote, and its memory is lent once") {
    const vf::Device device = vf::Device::get_default();
    vf::Volume volume({4, 3, 2}, int16);
    const vf::Texture texture = vf::Texture::borrow(device, volume);
    kernel("paint")(volume.extent(), texture, -2.6F).get();
    CHECK(test::values_of(volume) == test::Values(24, -3));
    CHECK_REFUSED(ArgumentError, "lent to a device already", vf::Texture::borrow(device, volume));
}

TEST_CASE("samplers interpolate and repeat as they say") {
    using Filter = vf::Sampler::Filter;
    const vf::Volume ramp = test::volume_of({{4, 1, 1}, uint8}, {10, 20, 40, 80});
    const vf::Texture texture(vf::Device::get_default(), ramp, HostMemory::copy, vf::Texels::normalized);
    const vf::Buffer<float> value(1);
    const auto sample = [&](const vf::Texture& from, const vf::Sampler& sampler, float x) {
        kernel("sample")(1, from, sampler, std::array{x, 0.5F, 0.5F}, value);
        return doctest::Approx(value.read().get()[0]).epsilon(0.005);
    };
    CHECK(sample(texture, vf::Sampler::in_voxels(Filter::linear), 2.0F) == 30);
    CHECK(sample(texture, vf::Sampler::in_voxels(Filter::nearest), 9.0F) == 80);
    CHECK(sample(texture, vf::Sampler::in_voxels(Filter::nearest, vf::Sampler::Edge::zero), 9.0F) == 0);
    CHECK(sample(texture, vf::Sampler::normalized(Filter::nearest, vf::Sampler::NormalizedEdge::wrap),
                 1.3F) == 20);
    const vf::Texture exact(vf::Device::get_default(), ramp, HostMemory::copy);
    CHECK_REFUSED(ArgumentError, "linear sampler",
                  sample(exact, vf::Sampler::in_voxels(Filter::linear), 2.0F));
}

TEST_CASE("a pipeline takes a texture and gives one back") {
    test::Random random(1);
    const vf::Volume volume =
        test::noise({{40, 21, 13}, uint8, vf::Geometry::from_spacing({1, 1, 1})}, random);
    const vf::Pipeline denoise = vf::Median{1_vox} | vf::Gaussian{1_mm, vf::Border::wrap};
    const vf::Volume expected = denoise(volume);
    for (const test::Schedule& schedule :
         {test::own_schedule(), test::texture_schedule(), test::gpu_schedule()}) {
        for (const HostMemory strategy : strategies) {
            const vf::Texture input = load_texture(schedule.options.devices[0], as_source(volume), strategy);
            vf::RunOptions options = schedule.options;
            options.memory = strategy == HostMemory::copy ? 100'000 : 0;
            const vf::Texture output = denoise.run_async(input, options).get();
            CHECK(output.info().geometry.spacing_known);
            CHECK(test::same_bytes(output.read().get(), expected));
        }
    }
    const vf::Texture alpha(alpha_only(), volume, HostMemory::copy, vf::Texels::normalized);
    const vf::Pipeline median = vf::Median{1_vox};
    CHECK(test::same_bytes(median(alpha, {.path = vf::Path::texture}).read().get(), median(volume)));
    CHECK(test::same_bytes(vf::Pipeline()(alpha).read().get(), volume));
}

TEST_CASE("what no texture can hold is refused with the reason") {
    const vf::Device device = vf::Device::get_default();
    CHECK_REFUSED(vf::DeviceError, "largest texture",
                  vf::Texture(device, vf::Volume({1 << 20, 1, 1}, uint8)));
    CHECK_REFUSED(ArgumentError, "one frame", vf::Texture(device, vf::Volume({{2, 2, 2}, uint8, {}, 3})));
    vf::DeviceInfo info = device.info();
    info.max_texture = {};
    const vf::RunOptions options{.devices = {device.with_info(info)}, .path = vf::Path::texture};
    CHECK_REFUSED(vf::DeviceError, "--path buffer",
                  vf::Pipeline(vf::Median{})(vf::Volume({3, 3, 3}, uint8), options));
}
