#include <doctest/doctest.h>

#include <cmath>
#include <numeric>

#include "support/volumes.hpp"
#include "volfilter/extend.hpp"
#include "volfilter/opencl.hpp"

// Signed texels are biased only on a device that has CL_LUMINANCE images: a GPU, or Oclgrind.
namespace sampled_textures {

using namespace vf::literals;
using enum vf::PixelType;
using Filter = vf::Sampler::Filter;
using Point = std::array<float, 4>;

std::vector<vf::Device> devices() {
    return {vf::Device::get_default(), test::as_gpu(vf::Device::get_default())};
}

/// Each value of the type once.
vf::Volume all_values(vf::PixelType type) {
    const vf::Extent extent = size_of(type) == 1 ? vf::Extent{8, 8, 4} : vf::Extent{64, 32, 32};
    test::Values values(voxel_count(extent));
    std::iota(values.begin(), values.end(), lowest_value(type));
    return test::volume_of({extent, type}, values);
}

/// Noise with both ends of the range side by side.
vf::Volume extremes(vf::PixelType type, const vf::Extent& extent = {5, 4, 3}) {
    test::Random random(5);
    test::Values values = test::values_of(test::noise({extent, type}, random));
    if (is_integer(type)) {
        values[0] = values[2] = lowest_value(type);
        values[1] = highest_value(type);
        values[3] = lowest_value(type) + 1;
    }
    return test::volume_of({extent, type}, values);
}

/// `index` has voxel i at i.
double trilinear(const vf::Volume& volume, const std::array<double, 3>& index, vf::Border border) {
    const test::Values values = test::values_of(volume);
    double sum = 0;
    test::for_each_voxel({2, 2, 2}, [&](vf::Index at) {
        double weight = 1;
        for (int axis = 0; axis < 3; ++axis) {
            const double low = std::floor(index.at(axis));
            weight *= at[axis] == 1 ? index.at(axis) - low : 1 - (index.at(axis) - low);
            at[axis] += static_cast<std::int64_t>(low);
        }
        sum += weight * test::beyond(values, volume.extent(), at, border, 0);
    });
    return sum;
}

constexpr const char* samplers_text = R"(
    #include <volfilter.cl>
    kernel void one(read_only image3d_t voxels, sampler_t sampler, global const float4* points, global float* values) {
        values[get_global_id(0)] = vf_sample(voxels, sampler, points[get_global_id(0)].xyz);
    }
    kernel void two(read_only image3d_t voxels, sampler_t a, sampler_t b, float3 point, global float* values) {
        values[0] = vf_sample(voxels, a, point);
        values[1] = vf_sample(voxels, b, point);
    }
    kernel void paint(write_only image3d_t target, global const float* values) {
        vf_write(target, (int3)((int)get_global_id(0), 0, 0), values[get_global_id(0)]);
    })";

test::Values sampled(const vf::Texture& texture, const vf::Sampler& sampler,
                     const std::vector<Point>& points) {
    const vf::Device& device = texture.device();
    const vf::Buffer<float> values(points.size(), device);
    vf::Kernel::from_source(samplers_text, "one", device)(points.size(), texture, sampler,
                                                          vf::Buffer<Point>(points, device), values);
    const std::vector<float> all = values.read().get();
    return {all.begin(), all.end()};
}

TEST_CASE("a linear sampler gives every value of a loaded texture exactly, at its voxel") {
    for (const vf::Device& device : devices()) {
        for (const vf::PixelType type : {int8, int16, uint8, uint16}) {
            const vf::Volume volume = all_values(type);
            const vf::Texture texture = load_texture(device, as_source(volume));
            CHECK(texture.type() == type);
            CHECK(texture.bytes() == volume.info().bytes());
            std::vector<Point> centres;
            test::for_each_voxel(volume.extent(), [&](const vf::Index& at) {
                centres.push_back({static_cast<float>(at.x) + 0.5F, static_cast<float>(at.y) + 0.5F,
                                   static_cast<float>(at.z) + 0.5F});
            });
            INFO(to_string(type), " normalized: ", texture.texels() == vf::Texels::normalized);
            CHECK(test::largest_difference(sampled(texture, vf::Sampler::in_voxels(Filter::linear), centres),
                                           test::values_of(volume)) == 0);
        }
    }
}

TEST_CASE("signed voxels are interpolated across zero, and beyond the edge as the sampler says") {
    using Edge = vf::Sampler::NormalizedEdge;
    const vf::Volume volume = extremes(int16, {8, 4, 2});
    std::vector edges{std::pair{Edge::zero, vf::Border::constant}, {Edge::reflect, vf::Border::reflect}};
    if (test::with_gpu_kernels())
        edges.insert(edges.end(), {{Edge::nearest, vf::Border::nearest}, {Edge::wrap, vf::Border::wrap}});
    for (const vf::Device& device : devices()) {
        const vf::Texture texture = load_texture(device, as_source(volume));
        for (const auto& [edge, border] : edges) {
            test::Random random(2);
            std::vector<Point> points(300);
            test::Values expected;
            for (Point& point : points) {
                std::array<double, 3> index{};
                for (int axis = 0; axis < 3; ++axis) {  // in quarters, which every sampler weighs exactly
                    const std::int64_t side = volume.extent()[axis];
                    index.at(axis) = static_cast<double>(test::between(random, -8, 4 * side + 4)) / 4;
                    point.at(axis) = static_cast<float>((index.at(axis) + 0.5) / static_cast<double>(side));
                }
                expected.push_back(trilinear(volume, index, border));
            }
            const int number = static_cast<int>(edge);
            CAPTURE(number);
            // A GPU rounds what it has filtered to the texels' own precision.
            CHECK(test::largest_difference(
                      sampled(texture, vf::Sampler::normalized(Filter::linear, edge), points), expected) <=
                  1);
        }
    }
}

TEST_CASE("a kernel may have two samplers, or one of its own") {
    const vf::Volume ramp = test::volume_of({{2, 1, 1}, int16}, {-1001, 3000});
    for (const vf::Device& device : devices()) {
        const vf::Texture texture = load_texture(device, as_source(ramp));
        const vf::Buffer<float> values(2, device);
        vf::Kernel::from_source(samplers_text, "two", device)(
            1, texture, vf::Sampler::in_voxels(Filter::linear, vf::Sampler::Edge::zero),
            vf::Sampler::in_voxels(Filter::nearest), std::array{0.25F, 0.5F, 0.5F}, values);
        CHECK(values.read().get() == std::vector{-750.75F, -1001.0F});
        vf::Kernel::from_source(R"(
            #include <volfilter.cl>
            constant sampler_t own = CLK_NORMALIZED_COORDS_FALSE | CLK_ADDRESS_CLAMP | CLK_FILTER_LINEAR;
            kernel void edge(read_only image3d_t voxels, global float* values) {
                values[0] = vf_sample(voxels, own, (float3)(0.0f, 0.5f, 0.5f));
                values[1] = vf_sample(voxels, own, (float3)(9.0f, 0.5f, 0.5f));
            })",
                                "edge", device)(1, texture, values);
        CHECK(values.read().get() == std::vector{-500.5F, 0.0F});
    }
}

TEST_CASE("signed texels are written, mapped and copied as the voxels that they are") {
    const vf::Device device = test::as_gpu(vf::Device::get_default());
    for (const vf::PixelType type : {int8, int16}) {
        const vf::Volume volume = all_values(type);
        const vf::VolumeInfo& info = volume.info();
        const vf::Texture texture = vf::Texture::allocate(device, info, {}, vf::Texels::normalized);
        const vf::RawBuffer buffer = vf::RawBuffer::copy_of(device, volume.frame(0).data, info.bytes());
        vf::Pipeline().run(as_source(buffer, info), as_sink(texture));
        CHECK(test::same_bytes(texture.read().get(), volume));
        CHECK(test::same_bytes(vf::read(as_source(vf::Texture::adopt(device, texture.native()))), volume));
        buffer.zero();
        vf::Pipeline().run(as_source(texture), as_sink(buffer, info));
        CHECK(test::same_bytes(vf::read(as_source(buffer, info)), volume));
    }
    const vf::Texture row =
        load_texture(device, as_source(test::volume_of({{5, 1, 1}, int16}, {1, 2, 3, 4, 5})));
    row.map_write<std::int16_t>({{1, 0, 0}, {2, 1, 1}})(1, 0, 0) *= -1;
    row.map_discard<std::int16_t>({{4, 0, 0}, {1, 1, 1}})(0, 0, 0) = -32768;
    CHECK(row.map_read<std::int16_t>()(2, 0, 0) == -3);
    CHECK(test::values_of(row.read().get()) == test::Values{1, 2, -3, 4, -32768});
    vf::Kernel::from_source(samplers_text, "paint", device)(
        5, row, vf::Buffer<float>(std::vector{-1e9F, -32767.0F, NAN, -0.6F, 1e9F}, device));
    CHECK(test::values_of(row.read().get()) == test::Values{-32768, -32767, 0, -1, 32767});
}

TEST_CASE("code that reads a loaded texture as integers finds integers") {
    const vf::Volume volume = extremes(int16);
    for (const vf::Device& device : devices()) {
        const vf::Texture loaded = load_texture(device, as_source(volume));
        const vf::Texture flipped = vf::Pipeline(vf::Flip{vf::SpatialAxis::y})(loaded);
        const vf::Buffer<int> values(4, device);
        const vf::Kernel raw = vf::Kernel::from_source(R"(
            kernel void raw(read_only image3d_t voxels, int y, global int* values) {
                values[get_global_id(0)] = read_imagei(voxels, (int4)((int)get_global_id(0), y, 0, 0)).x;
            })",
                                                       "raw", device);
        for (const auto& [texture, y] : {std::pair{loaded, 0}, {flipped, 3}}) {
            raw(4, texture, y, values);
            CHECK(values.read().get() == std::vector{-32768, 32767, -32768, -32767});
        }
        CHECK(test::same_bytes(loaded.read().get(), volume));
        CHECK(sampled(loaded, vf::Sampler::in_voxels(Filter::linear), {{1, 0.5F, 0.5F}}) ==
              test::Values{-0.5});

        for (const auto& [type, format] : {std::pair{int8, CL_SIGNED_INT8}, {uint16, CL_UNSIGNED_INT16}}) {
            const vf::Texture handed_out = load_texture(device, as_source(all_values(type)));
            CHECK(cl_image_of(handed_out).getImageInfo<CL_IMAGE_FORMAT>().image_channel_data_type == format);
            CHECK(test::same_bytes(handed_out.read().get(), all_values(type)));
        }
    }
}

/// Gives the input a quarter, a half and three quarters of a voxel further on.
struct Nudge {
    class Stage final : public vf::MapStage {
    public:
        explicit Stage(const vf::Extent& volume) : volume_(volume) {}
        bool interpolates() const override { return true; }
        vf::Region needs(std::size_t /*input*/, const vf::Region& /*output*/) const override {
            return {{}, volume_};
        }
        void run(const vf::Launch& launch) const override {
            const vf::KernelSource source{R"(
                #include <brick.cl>
                kernel void nudge(INPUT_MEMORY input, Brick in, OUTPUT_MEMORY output, Brick out) {
                    const int3 at = vf_global_position();
                    const float3 index = convert_float3(at) + (float3)(0.25f, 0.5f, 0.75f);
                    write_output(output, &out, at.x, at.y, at.z, sample_input(input, &in, index));
                })",
                                          "nudge", "", false};
            launch.kernel(source, "nudge")(volume_, launch.inputs[0].memory, launch.inputs[0].shape,
                                           launch.output->memory, launch.output->shape);
        }

    private:
        vf::Extent volume_;
    };

    static void declare(vf::Declaration<Nudge>& step) { step.name = "nudge"; }
    vf::Node lower(vf::Graph& graph, const vf::Node& input) const {
        return graph.map(std::make_shared<Stage>(input->info.extent), {input},
                         vf::frameworks::with_values(input->info, float32));
    }
};

TEST_CASE("sample_input is trilinear, from a buffer and from any texture") {
    for (const vf::PixelType type :
         test::with_gpu_kernels() ? std::vector{int16, int8, uint8, float32} : std::vector{int16}) {
        const vf::Volume volume = extremes(type);
        const test::Values expected =
            test::values_of(test::filled({volume.extent(), float32}, [&](const vf::Index& at) {
                return trilinear(volume,
                                 {static_cast<double>(at.x) + 0.25, static_cast<double>(at.y) + 0.5,
                                  static_cast<double>(at.z) + 0.75},
                                 vf::Border::nearest);
            }));
        const vf::Pipeline nudge = Nudge{};
        INFO(to_string(type));
        CHECK(test::largest_difference(test::values_of(nudge(volume)), expected) <= 0.01);
        const vf::Texture texture = load_texture(test::as_gpu(vf::Device::get_default()), as_source(volume));
        CHECK(test::largest_difference(test::values_of(nudge(texture).read().get()), expected) <=
              (type == int16 ? 1 : 0.01));
    }
}

}  // namespace sampled_textures
