// Typical jobs, with each OpenCL call and each command failing in turn.

#include "driver/faults.hpp"
#include "device/programs/compile_queue.hpp"

#include <doctest/doctest.h>
#include <malloc.h>

#include <atomic>
#include <filesystem>
#include <thread>

#include "core/text.hpp"
#include "device/transfer.hpp"
#include "support/volumes.hpp"

namespace {

using test::driver::Fault;

vf::Pipeline pipeline_from(std::string_view text) {
    const std::vector<std::string_view> words = vf::text::words(text);
    return vf::Pipeline::parse({words.begin(), words.end()}, vf::filter_catalogue());
}

/// Each run has voxels of its own, so that no spare buffer holds the right result already.
vf::Volume input_of_run(std::int64_t run, vf::Extent extent = {40, 24, 20}) {
    test::Random random(run % 2);
    return test::noise({extent, vf::PixelType::uint8}, random);
}

test::Values outcome_of(const vf::Pipeline& pipeline, const vf::Volume& input, vf::RunOptions options) {
    test::Values reported;
    options.on_report = [&](const vf::Report& report) {
        for (const auto& row : report.rows) reported.insert(reported.end(), row.begin(), row.end());
    };
    test::Values values = test::values_of(pipeline(input, options));
    values.insert(values.end(), reported.begin(), reported.end());
    return values;
}

/// Objects that a library's thread or a driver's is about to let go are waited for.
std::int64_t settled_handles(std::int64_t expected) {
    vf::detail::compile_queue::finish();
    for (int wait = 0;; ++wait) {
        vf::transfer::trim_spares(vf::Device::get_default(), 0);
        if (test::driver::handles() <= expected || wait == 200) return test::driver::handles();
        std::this_thread::sleep_for(std::chrono::milliseconds(5));
    }
}

/// They are made on first use, which may otherwise fall to a run that overcomes a fault.
void use_transfer_queues() {
    vf::Volume voxel(vf::VolumeInfo{{1, 1, 1}, vf::PixelType::uint8});
    const auto writable = vf::transfer::Voxels::packed(
        vf::transfer::working_buffer(vf::Device::get_default(), 1), vf::PixelType::uint8, {1, 1, 1});
    vf::transfer::upload(voxel.frame(0), writable, {});
    vf::transfer::download(writable, {}, voxel.mutable_frame(0));
}

/// Every day, only each `stride`th call fails after the `first` ones.
void fail_in_turn(const std::function<test::Values(const vf::Volume&)>& job, std::int64_t stride = 1,
                  std::int64_t first = 0) {
    const std::array inputs{input_of_run(0), input_of_run(1)};
    const std::array expected{job(inputs[0]), job(inputs[1])};
    use_transfer_queues();
    std::this_thread::sleep_for(std::chrono::milliseconds(100));
    const std::int64_t handles = settled_handles(INT64_MAX);
    for (const Fault::Kind kind : {Fault::Kind::call, Fault::Kind::device, Fault::Kind::command}) {
        int errors = 0;
        const std::int64_t step = test::is_long() || kind == Fault::Kind::command ? 1 : stride;
        for (std::int64_t number = 0;; number += number < first ? 1 : step) {
            std::optional<test::Values> result;
            std::string message;
            std::string call;
            {
                const Fault fault(kind, number);
                message = test::message_of<vf::DeviceError>([&] { result = job(inputs[0]); });
                call = fault.struck();
            }
            INFO("fault ", static_cast<int>(kind), " at ", number, ", in ", call, ": ", message);
            if (result) {
                REQUIRE(test::largest_difference(*result, expected[0]) == 0);
            } else {
                REQUIRE(message.find(" failed ") != std::string::npos);
                ++errors;
            }
            REQUIRE(test::largest_difference(job(inputs[1]), expected[1]) == 0);
            REQUIRE(settled_handles(handles) <= handles);
            if (call.empty()) break;
        }
        CHECK((errors > 0 || kind != Fault::Kind::device));  // a want of resources may be overcome
    }
}

void fail_pipeline_in_turn(std::string_view words, const vf::RunOptions& options, std::int64_t stride = 1) {
    INFO(words);
    fail_in_turn([&](const vf::Volume& input) { return outcome_of(pipeline_from(words), input, options); },
                 stride);
}

std::int64_t entries_in(const char* folder) {
    return std::distance(std::filesystem::directory_iterator(folder), {});
}

}  // namespace

TEST_CASE("a chain survives every fault, by every strategy and in bricks") {
    using enum vf::HostMemory;
    for (const vf::HostMemory strategy : {automatic, use, alloc, copy})
        fail_pipeline_in_turn("median 1vox gaussian 1vox", {.host_memory = strategy});
    vf::DeviceInfo small = vf::Device::get_default().info();
    small.max_allocation = 48 << 10;
    fail_pipeline_in_turn("median 1vox cast float32 multiply 2",
                          {.devices = {vf::Device::get_default().with_info(small)}}, 5);
}

TEST_CASE("so does one that takes its voxels across a bus") {
    vf::DeviceInfo apart = vf::Device::get_default().info();
    apart.shares_host_memory = false;
    fail_pipeline_in_turn("median 1vox gaussian 1vox",
                          {.devices = {vf::Device::get_default().with_info(apart)}});
    fail_pipeline_in_turn("median 1vox median 1vox", test::texture_schedule().options);
}

TEST_CASE("passes that read from the device survive every fault") {
    fail_pipeline_in_turn("threshold otsu label label-stats", {}, 7);
    if (!test::is_long()) return;
    for (const test::Schedule& schedule : test::pointer_schedules()) {
        for (const char* words :
             {"threshold 200 fill-holes distance stats", "rescale 0 9 --from 1% 99% histogram",
              "rotate 30deg --axis z --interpolation cubic project z",
              "as whole crop 0:5,0:5,0:5 use @whole tv --iterations 3"}) {
            fail_pipeline_in_turn(words, schedule.options);
        }
    }
}

TEST_CASE("textures, buffers and kernels survive every fault") {
    fail_in_turn([](const vf::Volume& input) {
        const vf::Device device = vf::Device::get_default();
        const vf::Texture scan = vf::load_texture(device, vf::as_source(input), vf::HostMemory::alloc);
        return test::values_of(pipeline_from("median 1vox").run_async(scan).get().read().get());
    });
    fail_in_turn([](const vf::Volume& input) {
        const test::Values values = test::values_of(input);
        const std::vector<float> numbers(values.begin(), values.end());
        const vf::Buffer<float> buffer(numbers);
        const vf::Kernel twice({.text = "kernel void twice(global float* v) { v[get_global_id(0)] *= 2; }"},
                               "twice");
        twice(buffer.size(), buffer).get();
        const std::vector<float> doubled = buffer.read().get();
        return test::Values(doubled.begin(), doubled.end());
    });
}

TEST_CASE("a device's first job survives every fault") {
    for (const bool across_bus : {false, true}) {
        const auto job = [&](const vf::Volume& input) {
            const vf::Device fresh = test::twin_of(vf::Device::get_default());
            vf::DeviceInfo info = fresh.info();
            info.shares_host_memory = info.shares_host_memory && !across_bus;
            return outcome_of(pipeline_from("mean 1vox"), input, {.devices = {fresh.with_info(info)}});
        };
        // Queues are made among the first calls.
        fail_in_turn(job, 29, across_bus ? 30 : 0);
    }
}

TEST_CASE("many small jobs from eight threads leave memory, handles and threads flat") {
    const std::array pipelines{pipeline_from("median 1vox"), pipeline_from("gaussian 1vox"),
                               pipeline_from("threshold otsu")};
    const vf::Volume input = input_of_run(0, {12, 10, 8});
    std::vector<vf::Volume> expected;
    expected.reserve(pipelines.size());
    for (const vf::Pipeline& pipeline : pipelines) expected.push_back(pipeline(input));
    std::atomic<int> wrong{0};
    const auto run_jobs = [&](int count) {
        std::array<std::jthread, 8> threads;
        for (std::jthread& thread : threads) {
            thread = std::jthread([&] {
                for (int i = 0; i < count / 8; ++i) {
                    const vf::Pipeline& pipeline = pipelines[i % 3];
                    const vf::Volume result = i % 2 == 0 ? pipeline(input) : pipeline.run_async(input).get();
                    wrong += test::same_bytes(result, expected[i % 3]) ? 0 : 1;
                }
            });
        }
    };
    run_jobs(2000);
    std::this_thread::sleep_for(std::chrono::milliseconds(100));
    const std::int64_t handles = settled_handles(INT64_MAX);
    const std::int64_t files = entries_in("/proc/self/fd");
    const std::int64_t threads = entries_in("/proc/self/task");

    const int jobs = test::is_long() ? 100'000 : 8000;
    const auto growth_of_a_round = [&] {
        const auto heap = static_cast<std::int64_t>(mallinfo2().uordblks);
        run_jobs(jobs);
        std::this_thread::sleep_for(std::chrono::milliseconds(100));
        return static_cast<std::int64_t>(mallinfo2().uordblks) - heap;
    };
    // A leak shows in every round, whereas a driver's pools stop growing.
    const std::int64_t grown = std::min({growth_of_a_round(), growth_of_a_round(), growth_of_a_round()});
    CHECK(wrong == 0);
    CHECK(settled_handles(handles) <= handles);
    CHECK(entries_in("/proc/self/fd") <= files);          // an idle compiler's are closed after a while
    CHECK(entries_in("/proc/self/task") <= threads + 8);  // a pool grows to its busiest moment
    // The least that malloc hands out is 32 bytes.
    MESSAGE(jobs, " jobs: the heap grew by ", grown, " bytes, and threads by ",
            entries_in("/proc/self/task") - threads);
    CHECK(grown < 16L * jobs);
}
