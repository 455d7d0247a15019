#include <doctest/doctest.h>

#include <future>
#include <iterator>
#include <sstream>

#include "support/volumes.hpp"

namespace texture_stages {

using namespace vf::literals;
using enum vf::PixelType;

const vf::Extent extent{37, 21, 11};

vf::Pipeline parsed(const std::string& steps) {
    std::istringstream stream(steps);
    return vf::Pipeline::parse({std::istream_iterator<std::string>(stream), {}}, vf::filter_catalogue());
}

/// A source that has no memory to lend, as a compressed file has none.
class Decoder final : public vf::Source {
public:
    explicit Decoder(vf::Volume volume) : volume_(std::move(volume)) {}
    const vf::VolumeInfo& info() const override { return volume_.info(); }
    vf::Layout layout() const override { return {}; }
    std::vector<std::string> files() const override { return {}; }
    void read(std::int64_t frame, const vf::Region& region, const vf::VoxelSpan& into) override {
        copy_voxels(volume_.frame(frame).part(region), into);
    }

private:
    vf::Volume volume_;
};

TEST_CASE("stages that write textures give the same bits as those that write buffers") {
    std::vector<std::pair<std::string, vf::PixelType>> cases{{"flip x clamp -9000 9000 median 1vox", int16}};
    if (test::with_gpu_kernels()) {
        cases.insert(cases.end(), {{"gaussian 1vox --border wrap median 2vox flip z", int16},
                                   {"unsharp 1vox rotate 20deg flip x", int16}});
    }
    // A CPU takes minutes to compile these.
    if (test::is_long() || vf::Device::get_default().info().kind == vf::DeviceKind::gpu) {
        cases.insert(cases.end(), {{"gaussian 9vox reorient SRA", uint8},
                                   {"gradient 4vox clamp 0 9", int8},
                                   {"variance 2vox mean 1vox", uint16},
                                   {"dilate 5vox erode 1vox", int16},
                                   {"median 4vox pad 2vox", uint8},
                                   {"bilateral 1vox --range 50 flip y", float32},
                                   {"tv --weight 20 --iterations 3", float32}});
    }
    const vf::Device gpu = test::as_gpu(vf::Device::get_default());
    for (const auto& [steps, type] : cases) {
        const std::string words = steps;
        INFO(words);
        test::Random random(3);
        const vf::Volume volume = test::noise({extent, type, vf::Geometry::from_spacing({1, 1, 1})}, random);
        const vf::Pipeline pipeline = parsed(steps);
        const vf::Volume expected = pipeline(volume, {.path = vf::Path::buffer});
        const vf::Texture texture = load_texture(gpu, as_source(volume));
        CHECK(test::same_bytes(pipeline(texture, {.path = vf::Path::texture}).read().get(), expected));
        const vf::RunOptions part{.path = vf::Path::texture, .region = {{{3, 5, 2}, {7, 9, 6}}}};
        CHECK(test::same_bytes(pipeline(texture, part).read().get(),
                               pipeline(volume, {.region = part.region})));
        if (test::with_gpu_kernels()) CHECK(test::same_bytes(pipeline(texture).read().get(), expected));
    }
}

TEST_CASE("between textures, a step takes no memory for a copy of either") {
    test::Random random(4);
    const vf::Volume volume = test::noise({{256, 128, 64}, int16}, random);
    const vf::Pipeline flip = vf::Flip{vf::SpatialAxis::x};
    const vf::Device device = vf::Device::get_default();
    for (const vf::Device& own : {device, test::as_gpu(device)}) {
        if (own.info().kind == vf::DeviceKind::gpu && !own.info().writes_textures) continue;
        for (const vf::HostMemory strategy : {vf::HostMemory::automatic, vf::HostMemory::copy}) {
            std::string log;
            const vf::RunOptions options{.memory = volume.info().bytes() / 2,
                                         .on_log = [&](const std::string& line) { log += line; }};
            CHECK(test::same_bytes(flip(load_texture(own, as_source(volume), strategy), options).read().get(),
                                   flip(volume)));
            CHECK_MESSAGE(log.find(": 1 brick(s)") != std::string::npos, log);
        }
    }
}

TEST_CASE("a texture that was decoded can be written, and runs see what was") {
    test::Random random(5);
    const vf::Volume volume = test::noise({extent, int16}, random);
    const vf::Texture texture = load_texture(vf::Device::get_default(), std::make_shared<Decoder>(volume));
    const vf::Pipeline flip = vf::Flip{vf::SpatialAxis::x};
    CHECK(test::same_bytes(flip(texture).read().get(), flip(volume)));
    texture.map_write<std::int16_t>()(0, 2, 3) = -7;
    CHECK(test::value_at(flip(texture).read().get(), {extent.x - 1, 2, 3}) == -7);
    flip.run(as_source(volume), as_sink(texture));
    CHECK(test::same_bytes(flip(texture).read().get(), volume));
}

TEST_CASE("several threads run on one texture, also while its handle is asked for") {
    test::Random random(6);
    const vf::Volume volume = test::noise({extent, uint16}, random);
    const vf::Pipeline flip = vf::Flip{vf::SpatialAxis::x};
    const vf::Volume expected = flip(volume);
    for (const vf::Device& device : {vf::Device::get_default(), test::as_gpu(vf::Device::get_default())}) {
        const vf::Texture texture = load_texture(device, std::make_shared<Decoder>(volume));
        const auto all_agree = [&](bool asks) {
            bool agree = true;
            for (int round = 0; round < 8; ++round) {
                agree = agree && test::same_bytes(flip(texture).read().get(), expected);
                if (asks && round == 3) agree = agree && texture.native() != nullptr;
            }
            return agree;
        };
        std::array threads{std::async(std::launch::async, all_agree, false),
                           std::async(std::launch::async, all_agree, true)};
        CHECK(all_agree(false));
        for (auto& thread : threads) CHECK(thread.get());
    }
}

}  // namespace texture_stages
