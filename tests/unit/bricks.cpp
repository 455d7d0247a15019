#include <doctest/doctest.h>

#include <cstring>

#include "driver/watch.hpp"
#include "support/volumes.hpp"

using namespace vf::literals;
using enum vf::PixelType;

namespace {

/// Radii that share a few programs on the GPU's schedules, in volumes of 9 voxels a side or more.
vf::Pipeline random_chain(test::Random& random, bool any_radius) {
    vf::Pipeline chain;
    for (std::int64_t steps = test::between(random, 1, 4); steps > 0; --steps) {
        const vf::Border border = test::borders[random() % 5];
        const double fill = border == vf::Border::constant ? 9 : 0;
        const auto length = [&](std::int64_t most) {
            return static_cast<double>(test::between(random, 0, most));
        };
        switch (random() % 5) {
            case 0: chain = chain | vf::Median{1_vox, border, fill}; break;
            case 1:
                chain = chain | vf::Median{vf::vox(2, length(2), length(1)), border, fill, vf::Shape::ball};
                break;
            case 2: chain = chain | vf::Subtract{vf::Operand::named("input")}; break;
            default:
                const vf::Length sigma = any_radius ? vf::vox(length(6), length(6), length(6)) : 1_vox;
                chain = chain | vf::Gaussian{sigma, border, fill};
        }
    }
    return random() % 4 == 0 ? chain | vf::Threshold{} : chain;
}

/// Runs through a sequential source, a sequential sink, both or neither.
vf::Volume run_through(const vf::Pipeline& chain, const vf::Volume& input, const vf::VolumeInfo& result,
                       unsigned ends, const vf::RunOptions& options) {
    const auto slice = [](auto frame, std::int64_t z) {
        return frame.part({{0, 0, z}, {frame.extent.x, frame.extent.y, 1}});
    };
    std::int64_t next_read = 0;
    std::int64_t next_written = 0;
    bool in_order = true;
    vf::Volume output(result);
    const auto read = [&](std::int64_t frame, std::int64_t z, const vf::VoxelSpan& into) {
        in_order = in_order && frame * input.extent().z + z == next_read++;
        copy_voxels(slice(input.frame(frame), z), into);
    };
    const auto write = [&](std::int64_t frame, std::int64_t z, const vf::ConstVoxelSpan& from) {
        if (frame * result.extent.z + z == next_written++)
            copy_voxels(from, slice(output.mutable_frame(frame), z));
    };
    chain.run((ends & 1U) != 0 ? vf::slice_source(input.info(), read) : as_source(input),
              (ends & 2U) != 0 ? vf::slice_sink(write) : std::make_shared<vf::VolumeSink>(output), options);
    CHECK(in_order);
    return output;
}

/// The number of bricks in the pass that had most.
std::int64_t bricks_in(const std::string& log_line, std::int64_t most) {
    const std::size_t end = log_line.find(" brick(s)");
    if (end == std::string::npos) return most;
    return std::max<std::int64_t>(most, std::stoll(log_line.substr(log_line.rfind(' ', end - 1))));
}

void check_random_chains(const test::Schedule& schedule, int rounds, std::uint64_t seed) {
    test::Random random(seed);
    int bricked = 0;
    for (int round = 0; round < rounds; ++round) {
        const bool is_own =
            schedule.name == "own" && schedule.options.devices[0].info().kind == vf::DeviceKind::cpu;
        const vf::Extent extent =
            test::random_extent(random, {70, 40, 30}) + (is_own ? vf::Extent{} : vf::Extent{8, 8, 8});
        const vf::Volume input = test::noise({extent, float32, {}, test::between(random, 1, 2)}, random);
        const vf::Pipeline chain = random_chain(random, is_own);
        const vf::Volume whole = chain(input, schedule.options);

        vf::RunOptions options = schedule.options;
        options.host_memory = static_cast<vf::HostMemory>(random() % 4);
        if (random() % 3 == 0)
            options.devices.push_back(test::twin_of(options.devices[0]).with_info(options.devices[0].info()));
        const auto ends = static_cast<unsigned>(random() % 4);
        std::string words;
        for (const std::string& word : chain.words()) words += word + " ";
        INFO("round ", round, ": ", words, "on ", to_string(extent), ", ends ", ends, ", host memory ",
             to_string(options.host_memory), ", devices ", options.devices.size());

        // The refusal names the least budget; some rounds take just that.
        options.memory = 1;
        try {
            run_through(chain, input, whole.info(), ends, options);
        } catch (const vf::BudgetError& error) {
            options.memory = error.least() + (round % 3 == 0 ? 0 : random() % (2 * input.info().bytes()));
        }
        std::int64_t bricks = 0;
        options.on_log = [&](const std::string& line) { bricks = bricks_in(line, bricks); };
        CHECK(test::same_bytes(run_through(chain, input, whole.info(), ends, options), whole));
        bricked += bricks > input.info().frames() ? 1 : 0;
    }
    CHECK(bricked > rounds / 2);
}

const vf::Pipeline denoise = vf::Median{1_vox, vf::Border::wrap} | vf::Gaussian{1_vox, vf::Border::mirror};

}  // namespace

TEST_CASE("random chains give the same bytes at any budget, strategy and number of devices") {
    const int scale = test::is_long() ? 10 : 1;
    check_random_chains(test::own_schedule(), 90 * scale, 1);
    if (!test::with_gpu_kernels()) return;
    check_random_chains(test::texture_schedule(), 12 * scale, 2);
    check_random_chains(test::gpu_schedule(), 24 * scale, 3);
}

TEST_CASE("a chain gives what its steps give one at a time") {
    test::Random random(4);
    for (int round = 0; round < 20; ++round) {
        const vf::Volume input = test::noise({test::random_extent(random, {40, 20, 20}), float32}, random);
        const vf::Pipeline chain = random_chain(random, true);
        vf::Volume stepwise = input;
        for (const vf::Step& step : chain.steps()) {
            stepwise =
                (step.info().name == "subtract" ? vf::Subtract{input} : vf::Pipeline({step}))(stepwise);
        }
        CHECK(test::same_bytes(chain(input), stepwise));
    }
}

TEST_CASE("bricks keep to the device's largest allocation and texture") {
    test::Random random(5);
    const vf::Volume input = test::noise({{90, 70, 30}, float32}, random);
    for (test::Schedule schedule : test::schedules()) {
        const vf::Volume whole = denoise(input, schedule.options);
        vf::DeviceInfo small = schedule.options.devices[0].info();
        small.max_allocation = 200'000;
        small.max_texture = {40, 32, 24};
        schedule.options.devices = {schedule.options.devices[0].with_info(small)};
        const test::driver::Watch watch(small.max_allocation);
        CHECK(test::same_bytes(denoise(input, schedule.options), whole));
        CHECK(watch.refusals() == 0);
    }
}

TEST_CASE("a slice larger than the budget") {
    test::Random random(6);
    const vf::Volume input = test::noise({{1500, 400, 2}, float32}, random);
    const vf::Pipeline smooth = vf::Gaussian{2_vox, vf::Border::wrap};
    vf::RunOptions options{.host_memory = vf::HostMemory::copy, .memory = 1 << 20};
    CHECK(test::same_bytes(smooth(input, options), smooth(input)));
}

TEST_CASE("a device that runs out of memory gets smaller bricks") {
    test::Random random(7);
    const vf::Volume input = test::noise({{100, 90, 80}, float32}, random);
    for (const test::Schedule& schedule : test::pointer_schedules()) {
        const vf::Volume whole = denoise(input, schedule.options);
        for (const unsigned ends : {0U, 3U}) {
            vf::RunOptions options = schedule.options;
            options.devices = {test::twin_of(options.devices[0]).with_info(options.devices[0].info())};
            INFO(schedule.name, " ends ", ends);
            const test::driver::Watch watch(150'000);
            CHECK(test::same_bytes(run_through(denoise, input, whole.info(), ends, options), whole));
            CHECK(watch.refusals() > 0);
        }
    }
    const vf::Device without_spares = test::twin_of(vf::Device::get_default());
    const test::driver::Watch watch(10);
    CHECK_REFUSED(vf::DeviceError, "CL_MEM_OBJECT_ALLOCATION_FAILURE",
                  denoise(input, {.devices = {without_spares}}));
}

TEST_CASE("a budget too small is refused before anything is read, with the least that would do") {
    int slices_read = 0;
    const auto source =
        vf::slice_source({{64, 64, 64}, float32}, [&](auto, auto, const vf::VoxelSpan& slice) {
            std::memset(slice.data, 0, slice.voxel_bytes());
            ++slices_read;
        });
    const auto run = [&](std::size_t memory) {
        denoise.run(source, vf::slice_sink([](auto, auto, auto) {}), {.memory = memory});
    };
    std::size_t least = 0;
    try {
        run(1000);
    } catch (const vf::BudgetError& error) {
        least = error.least();
    }
    CHECK_REFUSED(vf::BudgetError, "at least --memory", run(least - 1));
    CHECK(slices_read == 0);
    run(least);
    CHECK(slices_read == 64);
}

TEST_CASE("a region is that part of the whole result, and lies where it did") {
    test::Random random(8);
    const vf::Volume input =
        test::noise({{40, 30, 20}, float32, vf::Geometry::from_spacing({1, 2, 3})}, random);
    const vf::Volume whole = denoise(input);
    for (int round = 0; round < 20; ++round) {
        const vf::Extent extent =
            test::random_extent(random, round == 0 ? vf::Extent{40, 30, 1} : input.extent());
        const vf::Region region{
            test::random_extent(random, input.extent() - extent + vf::Extent{1, 1, 1}) - vf::Extent{1, 1, 1},
            extent};
        vf::Volume expected(extent, float32);
        copy_voxels(whole.frame(0).part(region), expected.mutable_frame(0));
        const vf::Volume part = denoise(input, {.region = region});
        CHECK(test::same_bytes(part, expected));
        CHECK(part.geometry().to_world({}).z == 3.0 * static_cast<double>(region.start.z));
    }
    CHECK_THROWS_AS(denoise(input, {.region = vf::Region{{39, 0, 0}, {2, 1, 1}}}), vf::ArgumentError);
}

TEST_CASE("pinned volumes, in and out") {
    test::Random random(9);
    const vf::Volume input = test::noise({{64, 50, 60}, float32}, random);
    vf::RunOptions options = test::gpu_schedule().options;
    vf::Volume pinned = options.devices[0].pinned_volume(input.info());
    copy_voxels(input.frame(0), pinned.mutable_frame(0));
    options.output = options.devices[0].pinned_volume(input.info());
    options.memory = 400'000;
    denoise(pinned, options);
    CHECK(test::same_bytes(*options.output, denoise(input)));
}
