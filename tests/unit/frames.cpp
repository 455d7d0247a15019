#include <doctest/doctest.h>

#include <atomic>
#include <future>
#include <thread>

#include "driver/watch.hpp"
#include "support/lowering.hpp"
#include "volfilter/outline.hpp"

namespace frames {

using namespace vf::literals;
using enum vf::PixelType;

vf::VolumeInfo colours(const vf::Extent& extent, std::int64_t channels) {
    return {extent, uint8, {}, 1, channels, 0, {}, vf::Content::colour};
}

/// Passes its input on, and calls the host at each launch.
struct Spy {
    std::function<void(const vf::Launch&)> on_launch;

    class Stage final : public vf::MapStage {
    public:
        explicit Stage(const Spy& spy) : on_launch_(spy.on_launch) {}
        int components(std::size_t /*input*/) const override { return components_; }
        int output_components() const override { return components_; }
        void run(const vf::Launch& launch) const override {
            on_launch_(launch);
            const vf::Kernel copy = launch.kernel({R"(#include <brick.cl>
                kernel void copy(global const INPUT* input, Brick in, global OUTPUT* output, Brick out, int3 start) {
                    const int3 at = start + vf_global_position();
                    for (int i = 0; i < INPUT_COMPONENTS; ++i) {
                        output[offset_of(&out, at.x, at.y, at.z) + i * out.row_pitch / INPUT_COMPONENTS] =
                            input[offset_of(&in, at.x, at.y, at.z) + i * in.row_pitch / INPUT_COMPONENTS];
                    }
                })"},
                                                  "copy");
            copy(vf::Grid(launch.region.extent).in_groups_of({1, 1, 1}), launch.inputs[0].memory,
                 launch.inputs[0].shape, launch.output->memory, launch.output->shape,
                 vf::to_int3(launch.region.start));
        }

        int components_ = 1;

    private:
        std::function<void(const vf::Launch&)> on_launch_;
    };

    static void declare(vf::Declaration<Spy>& step) {
        step.name = "spy";
        step.effect.values = vf::Effect::Values::picked;
    }
    vf::Node lower(vf::Graph& graph, const vf::Node& input) const {
        const vf::Node components = vf::frameworks::as_components(graph, input);
        const auto stage = std::make_shared<Stage>(*this);
        stage->components_ = components->components;
        const vf::Node copy = graph.map(stage, {components}, components->info);
        return graph.described_as(vf::frameworks::as_channels(graph, copy), input->info);
    }
};

TEST_CASE("a texture of colours holds every value, and a pipeline reads and writes it") {
    test::Random random(1);
    for (const test::Schedule& schedule : test::pointer_schedules()) {
        const vf::Device device =
            schedule.options.devices.empty() ? vf::Device::get_default() : schedule.options.devices.front();
        for (const std::int64_t channels : {3, 4}) {
            const vf::Volume picture = test::noise(colours({37, 21, 5}, channels), random);
            const vf::Texture texture = vf::load_texture(device, vf::as_source(picture));
            CHECK(texture.info().channels == channels);
            CHECK(test::same_bytes(texture.read().get(), picture));
            CHECK(test::same_bytes(vf::read(vf::as_source(texture)), picture));
            const auto texel =
                std::bit_cast<std::array<std::uint8_t, 4>>(texture.map_read<std::uint32_t>()(2, 0, 0));
            for (int channel = 0; channel < 4; ++channel) {
                CHECK(texel.at(channel) ==
                      (channel < channels ? std::to_integer<int>(picture.frame(channel).data[2]) : 255));
            }
            const vf::Pipeline cut = vf::Crop{vf::Region{{3, 2, 1}, {30, 17, 3}}};
            CHECK(test::same_bytes(cut(texture, schedule.options).read().get(), cut(picture)));
        }
    }
}

TEST_CASE("a linear sampler reads a texture of colours") {
    const vf::Device device = vf::Device::get_default();
    const vf::Texture texture(device, test::volume_of(colours({2, 1, 1}, 3), {0, 100, 255, 55, 10, 30}));
    const vf::Buffer<float> read(std::vector<float>(4));
    vf::Kernel::from_source(R"(#include <volfilter.cl>
        kernel void between(read_only image3d_t image, sampler_t sampler, global float* colour) {
            vstore4(vf_sample_colour(image, sampler, (float3)(1.0f, 0.5f, 0.5f)), 0, colour);
        })",
                            "between")(1, texture, vf::Sampler::in_voxels(vf::Sampler::Filter::linear), read);
    const std::vector<float> found = read.read().get();
    CHECK(test::largest_difference({found.begin(), found.end()}, {50, 155, 20, 255}) < 0.01);
}

TEST_CASE("grey values are refused by a texture of colours, also by a plan that has written words") {
    const vf::Device device = vf::Device::get_default();
    const vf::Texture input(device, vf::Volume({4, 4, 1}, uint8));
    const vf::Texture screen = vf::Texture::allocate(device, colours({4, 4, 1}, 3));
    vf::Prepared view = vf::Pipeline(vf::Cast{uint32})
                            .prepare(input, vf::Texture::allocate(device, {{4, 4, 1}, uint32}))
                            .get();
    CHECK_REFUSED(vf::ArgumentError, "colormap", view.run(input, screen));
}

TEST_CASE("the components of a picture are computed once for all of its channels") {
    test::Random random(2);
    const vf::Volume picture = test::noise(colours({16, 8, 1}, 3), random);
    int launches = 0;
    const vf::Pipeline spy = Spy{[&](const vf::Launch& /*launch*/) { ++launches; }};
    CHECK(test::same_bytes(spy(picture), picture));
    CHECK(launches == 1);
    CHECK(test::same_bytes(spy(vf::Texture(vf::Device::get_default(), picture)).read().get(), picture));
    CHECK(launches == 2);
}

TEST_CASE("an edit affects what the outline says, and a run on that region mends a full-size result") {
    test::Random random(3);
    const vf::VolumeInfo info{{40, 33, 27}, uint8};
    const vf::Device device = vf::Device::get_default();
    const std::vector<vf::Pipeline> pipelines{
        vf::Median{1_vox} | vf::Gaussian{1_vox}, vf::Gaussian{.sigma = 1_vox, .border = vf::Border::wrap},
        vf::Pipeline::parse({"flip", "x", "resample", "1.5vox"}, vf::filter_catalogue()),
        vf::Pipeline::parse({"threshold", "100", "distance"}, vf::filter_catalogue())};
    for (const vf::Pipeline& steps : pipelines) {
        vf::Volume input = test::noise(info, random);
        const vf::Volume in_memory = steps(input);
        const vf::Texture texture(device, in_memory, vf::HostMemory::copy);
        vf::Prepared brush = steps.prepare(vf::as_source(input), vf::as_sink(texture)).get();
        const vf::Outline outline(steps, info);
        for (const vf::Region& edit :
             {vf::Region{{20, 10, 12}, {3, 4, 2}}, vf::Region{{0, 30, 5}, {2, 3, 1}}}) {
            vf::copy_voxels(test::noise({edit.extent, uint8}, random).frame(0),
                            input.mutable_frame(0).part(edit));
            brush.set_region(outline.affects(edit));
            brush.run(vf::as_source(input), vf::as_sink(texture));
            steps(input, {.region = outline.affects(edit), .output = in_memory});
            CHECK(test::same_bytes(texture.read().get(), steps(input)));
            CHECK(test::same_bytes(in_memory, steps(input)));
        }
    }
    CHECK(vf::Outline(pipelines[0], info).affects({{20, 10, 1}, {3, 4, 2}}) ==
          vf::Region{{15, 5, 0}, {13, 14, 8}});
    CHECK(vf::Outline(vf::Crop{vf::Region{{}, {9, 9, 9}}}, info).affects({{20, 1, 1}, {2, 2, 2}}).empty());
}

TEST_CASE("a run on a region leaves the rest of a full-size output as it was") {
    const vf::VolumeInfo info{{20, 9, 7}, uint8};
    const vf::Region region{{3, 2, 1}, {9, 4, 3}};
    const vf::Volume expected = test::filled(info, [&](const vf::Index& at) {
        return region.contains({at, {1, 1, 1}}) ? 5 : 9;
    });
    for (test::Schedule schedule : test::schedules()) {
        const vf::Device device =
            schedule.options.devices.empty() ? vf::Device::get_default() : schedule.options.devices.front();
        const vf::Texture output(device, test::filled(info, [](const vf::Index&) { return 9; }),
                                 vf::HostMemory::copy);
        schedule.options.region = region;
        vf::Pipeline(vf::Median{1_vox})
            .run(vf::as_source(test::filled(info, [](const vf::Index&) { return 5; })), vf::as_sink(output),
                 schedule.options);
        CHECK(test::same_bytes(output.read().get(), expected));
    }
}

TEST_CASE("a pipeline that was prepared from a description runs with no planning, compiling or allocating") {
    test::Random random(4);
    const vf::Device device = vf::Device::get_default();
    const vf::Volume input = test::noise({{45, 37, 23}, int16}, random);
    const vf::Texture scan = vf::load_texture(device, vf::as_source(input));
    const vf::Texture screen = vf::Texture::allocate(device, {input.extent(), uint8});
    const auto steps = [](double level) {
        return vf::Window{level, 30000, 0, 254} | vf::Add{1} | vf::Cast{uint8};
    };
    int plans = 0;
    bool has_compiled = false;
    vf::RunOptions options;
    options.on_log = [&](const std::string& line) { plans += line.starts_with("planned") ? 1 : 0; };
    options.on_progress = [&](const vf::Progress& progress) {
        has_compiled = has_compiled || progress.compiling;
    };
    vf::Prepared view = steps(0).prepare(scan.info(), options).get();
    has_compiled = false;
    view.set(&vf::Window::level, 700);
    {
        const test::driver::Watch watch;
        view.run(scan, screen);
        CHECK(watch.allocations().size() == (test::maps_textures(device) ? 2 : 0));
    }
    CHECK(plans == 1);
    CHECK(!has_compiled);
    CHECK(test::same_bytes(screen.read().get(), steps(700)(input)));
}

TEST_CASE("a run has the parameters of its call, and one that is stale before it begins is dropped") {
    const vf::Volume input = test::volume_of({{1, 1, 1}, float32}, {3});
    std::array<vf::Volume, 3> outputs;
    for (vf::Volume& output : outputs) output = vf::Volume(input.info());
    std::promise<void> begun;
    std::promise<void> go_on;
    std::atomic<bool> holds = false;
    const Spy hold{[&](const vf::Launch& /*launch*/) {
        if (!holds.exchange(false)) return;
        begun.set_value();
        go_on.get_future().wait();
    }};
    vf::Prepared view = (hold | vf::Add{0}).prepare(input, outputs[0]).get();
    const auto ask = [&](double number, const vf::Volume& output) {
        view.set(&vf::Add::operand, number);
        return view.run_async(input, output);
    };
    holds = true;
    const vf::Future<void> under_way = ask(10, outputs[0]);
    begun.get_future().wait();
    const std::array later{ask(20, outputs[1]), ask(30, outputs[2]), ask(40, outputs[1])};
    view.set(&vf::Add::operand, 50);
    go_on.set_value();
    CHECK_THROWS_AS(later[0].get(), vf::Cancelled);
    vf::when_all(under_way, later[1], later[2]).get();
    CHECK(test::values_of(outputs[0]) == test::Values{13});
    CHECK(test::values_of(outputs[1]) == test::Values{43});
    CHECK(test::values_of(outputs[2]) == test::Values{33});
}

TEST_CASE("strokes through mappings, and runs in the background, take turns") {
    test::Random random(6);
    const vf::VolumeInfo info{{40, 33, 27}, uint8};
    const vf::Device device = vf::Device::get_default();
    const vf::Texture input(device, test::noise(info, random), vf::HostMemory::copy);
    const vf::Texture output = vf::Texture::allocate(device, info);
    const vf::Pipeline steps = vf::Median{1_vox};
    const vf::Outline outline(steps, info);
    vf::Prepared brush = steps.prepare(input, output).get();
    std::vector<vf::Future<void>> runs;
    for (std::int64_t i = 0; i < 60; ++i) {
        const vf::Region stroke{{i % 30, i / 2, 7}, {3, 3, 3}};
        {
            const auto voxels = input.map_write<std::uint8_t>(stroke);
            test::for_each_voxel(stroke.extent, [&](const vf::Index& at) { voxels(at.x, at.y, at.z) = i; });
        }
        brush.set_region(outline.affects(stroke));
        runs.push_back(brush.run_async(input, output));
        const auto shown = output.map_read<std::uint8_t>();
        std::this_thread::sleep_for(std::chrono::microseconds(200));
    }
    for (const vf::Future<void>& run : runs) test::message_of<vf::Cancelled>([&] { run.get(); });  // as stale
    CHECK(test::same_bytes(output.read().get(), steps(input.read().get())));
}

TEST_CASE("a texture that is written takes the result's place in the world") {
    test::Random random(7);
    vf::VolumeInfo info{{9, 8, 7}, uint8};
    info.geometry.affine[0][0] = -2;
    info.geometry.spacing_known = true;
    const vf::Volume volume = test::noise(info, random);
    const vf::Texture input(vf::Device::get_default(), volume);
    const vf::Texture output = vf::Texture::allocate(input.device(), info);
    const vf::Pipeline reorient = vf::Pipeline::parse({"reorient", "RAS"}, vf::filter_catalogue());
    reorient.prepare(input, output).get();
    CHECK(output.info().geometry.affine == reorient(volume).geometry().affine);
    CHECK(output.info().geometry.affine[0][0] == 2);

    const auto show = [](double z) { return vf::Slice{.at = vf::Point::vox(4, 4, z)} | vf::Colormap{}; };
    const vf::Texture screen = vf::Texture::allocate(input.device(), vf::Outline(show(1), info).result());
    vf::Prepared view = show(1).prepare(info).get();
    view.set(&vf::Slice::at, vf::Point::vox(4, 4, 5));
    view.run(input, screen);
    CHECK(screen.read().get().geometry().affine == show(5)(volume).geometry().affine);
}

TEST_CASE("beside frames, a long run is cut into slivers, and gives the same bytes") {
    test::Random random(5);
    const vf::Volume input = test::noise({{128, 96, 80}, uint8}, random);
    const vf::Volume small = test::noise({{8, 8, 1}, uint8}, random);
    const vf::Volume screen(small.info());
    const vf::Volume expected = vf::Pipeline(vf::Median{2_vox})(input);
    vf::Prepared view =
        vf::Pipeline(vf::Median{1_vox}).prepare(small, screen, {.priority = vf::Priority::interactive}).get();

    // By the table it is one launch, which would hold the queue for a fifth of a second.
    int launches = 0;
    const Spy slow{[&](const vf::Launch& launch) {
        ++launches;
        std::this_thread::sleep_for(std::chrono::nanoseconds(200 * vf::voxel_count(launch.region.extent)));
    }};
    const vf::Volume output(input.info());
    vf::Prepared job = (vf::Median{2_vox} | slow).prepare(input, output).get();
    launches = 0;
    const vf::Future<void> background = job.run_async(input, output);
    while (!background.ready()) view.run(small, screen);
    background.get();
    CHECK(test::same_bytes(output, expected));
    CHECK(test::same_bytes(screen, vf::Pipeline(vf::Median{1_vox})(small)));
    CHECK(launches >= 8);
}

}  // namespace frames
