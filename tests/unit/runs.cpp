#include <CL/cl.h>
#include <doctest/doctest.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <thread>

#include "driver/watch.hpp"
#include "support/volumes.hpp"

using namespace vf::literals;
using enum vf::PixelType;

namespace {

const vf::Pipeline smooth = vf::Gaussian{1_vox};

/// Notes how a run ends it.
class NotingSink final : public vf::Sink {
public:
    void begin(const vf::VolumeInfo& /*info*/) override {}
    void write(std::int64_t /*frame*/, const vf::Region& /*region*/,
               const vf::ConstVoxelSpan& /*voxels*/) override {
        if (++writes == fail_at) throw std::runtime_error("the sink is full");
    }
    void commit() override { ending += "commit"; }
    void discard() noexcept override { ending += "discard"; }

    int writes = 0;
    int fail_at = 0;
    std::string ending;
};

std::shared_ptr<vf::Source> zeros() {
    return as_source(vf::Volume({64, 64, 256}, uint8));
}

}  // namespace

TEST_CASE("progress rises to 1, with the time left") {
    std::vector<vf::Progress> seen;
    (smooth | vf::Threshold{})
        .run(zeros(), std::make_shared<NotingSink>(),
             {.memory = 300'000,
              .on_progress = [&](const vf::Progress& progress) { seen.push_back(progress); }});
    REQUIRE(seen.size() > 5);
    CHECK(std::ranges::is_sorted(seen, {}, &vf::Progress::fraction));
    CHECK(seen.front().fraction == 0);
    CHECK(seen.back().fraction == 1);
    CHECK(seen[seen.size() - 2].fraction > 0.9);
    CHECK(seen[seen.size() - 2].remaining.has_value());
}

TEST_CASE("progress runs on the caller's executor") {
    std::vector<std::function<void()>> loop;
    double fraction = 0;
    smooth.run(zeros(), std::make_shared<NotingSink>(),
               {.on_progress = [&](const vf::Progress& progress) { fraction = progress.fraction; },
                .executor = [&](const std::function<void()>& task) { loop.push_back(task); }});
    CHECK(fraction == 0);
    for (const auto& task : loop) task();
    CHECK(fraction == 1);
}

TEST_CASE("a run that is cancelled, or fails, discards its sink; the next one works") {
    const auto sink = std::make_shared<NotingSink>();
    vf::RunOptions options{.memory = 300'000};
    SUBCASE("cancelled") {
        std::atomic<double> fraction = 0;
        options.on_progress = [&](const vf::Progress& progress) { fraction = progress.fraction; };
        options.should_cancel = [&] { return fraction > 0.2; };
        CHECK_THROWS_AS(smooth.run(zeros(), sink, options), vf::Cancelled);
        CHECK(fraction < 0.9);
    }
    SUBCASE("the sink throws") {
        sink->fail_at = 2;
        CHECK_REFUSED(std::runtime_error, "the sink is full", smooth.run(zeros(), sink, options));
    }
    SUBCASE("the source throws") {
        const auto source = vf::slice_source({{64, 64, 256}, uint8}, [](auto, std::int64_t z, auto) {
            if (z == 200) throw std::runtime_error("the camera is off");
        });
        CHECK_REFUSED(std::runtime_error, "the camera is off", smooth.run(source, sink, options));
    }
    SUBCASE("there is no scratch folder") {
        options.scratch = "/nonexistent/scratch";
        CHECK_REFUSED(vf::FileError, "/nonexistent/scratch",
                      (smooth | vf::Threshold{}).run(zeros(), sink, options));
    }
    CHECK(sink->ending == "discard");
    sink->fail_at = 0;
    smooth.run(zeros(), sink);
    CHECK(sink->ending == "discardcommit");
}

TEST_CASE("run_async gives the same, fails through its future, and can be cancelled") {
    test::Random random(1);
    const vf::Volume input = test::noise({{30, 20, 10}, uint8}, random);
    CHECK(test::same_bytes(smooth.run_async(input).get(), smooth(input)));
    const vf::Future<vf::Volume> wrong = vf::Pipeline(vf::Gaussian{1_mm}).run_async(input);
    CHECK_THROWS_AS(wrong.get(), vf::ArgumentError);

    std::atomic<bool> asked = false;
    const auto sink = std::make_shared<NotingSink>();
    const vf::Future<void> held =
        smooth.run_async(zeros(), sink, {.on_progress = [&](auto) { asked.wait(false); }});
    held.cancel();
    asked = true;
    asked.notify_all();
    CHECK_THROWS_AS(held.get(), vf::Cancelled);
    CHECK(sink->ending != "commit");
}

TEST_CASE("threads share a pipeline and an input") {
    test::Random random(2);
    const vf::Volume input = test::noise({{50, 40, 30}, uint8}, random);
    const vf::Volume expected = smooth(input);
    std::atomic<int> right = 0;
    {
        std::vector<std::jthread> threads(8);
        for (std::jthread& thread : threads) {
            thread = std::jthread([&] {
                for (int i = 0; i < 25; ++i) right += test::same_bytes(smooth(input), expected) ? 1 : 0;
            });
        }
    }
    CHECK(right == 200);
}

TEST_CASE("read-only memory is filtered where it lies, into the caller's own") {
    test::Random random(3);
    const vf::Volume original = test::noise({{256, 128, 128}, uint8}, random);
    const std::size_t bytes = original.info().bytes();
    void* pages = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    const std::shared_ptr<void> owner(pages, [bytes](void* start) { munmap(start, bytes); });
    std::memcpy(pages, original.frame(0).data, bytes);
    REQUIRE(mprotect(pages, bytes, PROT_READ) == 0);
    const vf::Volume input =
        vf::Volume::view(static_cast<const std::uint8_t*>(pages), original.extent(), owner);
    const vf::Volume expected = smooth(original);

    for (const auto strategy : {vf::HostMemory::automatic, vf::HostMemory::use}) {
        const vf::Volume output(original.info());
        const test::driver::Watch watch;
        CHECK(smooth(input, {.host_memory = strategy, .output = output}).frame(0).data ==
              output.frame(0).data);
        CHECK(test::same_bytes(output, expected));
        if (!vf::Device::get_default().info().shares_host_memory) continue;
        const auto lent = [&](const void* data) {
            return std::ranges::any_of(watch.allocations(), [&](const auto& made) {
                return made.host == data && (made.flags & CL_MEM_USE_HOST_PTR) != 0;
            });
        };
        CHECK(lent(pages));
        CHECK(lent(output.frame(0).data));
    }
    CHECK_REFUSED(vf::ArgumentError, "const", smooth(original, {.output = input}));
    CHECK_REFUSED(vf::ArgumentError, "in place", smooth(original, {.output = original}));
    CHECK_REFUSED(vf::ArgumentError, "the result is",
                  smooth(original, {.output = vf::Volume({1, 1, 1}, uint8)}));
}

TEST_CASE("each strategy makes the object that kernels read with its own flag") {
    const vf::Volume input({40, 40, 40}, uint8);
    smooth(input, {.path = vf::Path::texture});  // a first run also makes a tiny texture, to rehearse with
    for (const auto& [strategy, flag] : {std::pair(vf::HostMemory::use, CL_MEM_USE_HOST_PTR),
                                         {vf::HostMemory::alloc, CL_MEM_ALLOC_HOST_PTR},
                                         {vf::HostMemory::copy, CL_MEM_COPY_HOST_PTR}}) {
        const test::driver::Watch watch;
        smooth(input, {.path = vf::Path::texture, .host_memory = strategy});
        auto images = watch.allocations();
        std::erase_if(images, [](const auto& made) { return !made.is_image; });
        REQUIRE_FALSE(images.empty());
        for (const auto& image : images) CHECK((image.flags & flag) != 0);
    }
}

TEST_CASE("a forked child is told to spawn, and does not hang") {
    const vf::Volume input({9, 9, 9}, uint8);
    smooth(input);
    const pid_t child = fork();
    if (child == 0) {
        alarm(20);
        const std::string said = test::message_of<vf::DeviceError>([&] { smooth.run_async(input).get(); });
        _exit(said.find("spawn") == std::string::npos ? 1 : 0);
    }
    int status = -1;
    waitpid(child, &status, 0);
    CHECK(status == 0);
}

TEST_CASE("many calls of run_async take turns") {
    const vf::Volume input({40, 40, 40}, vf::PixelType::uint8);
    std::mutex mutex;
    int running = 0;
    int most = 0;
    std::vector<vf::Future<void>> runs;
    const int limit = std::max<int>(4, std::thread::hardware_concurrency());
    for (int i = 0; i < 4 * limit; ++i) {
        const auto count = [&](int change, std::int64_t z) {
            const std::lock_guard lock(mutex);
            if (z == 0) most = std::max(most, running += change);
        };
        runs.push_back(
            vf::Pipeline(vf::Median{})
                .run_async(vf::slice_source(input.info(), [=](std::int64_t, std::int64_t z,
                                                              const vf::VoxelSpan&) { count(1, z); }),
                           vf::slice_sink([=](std::int64_t, std::int64_t z, const vf::ConstVoxelSpan&) {
                               count(-1, z);
                           })));
    }
    when_all(runs).get();
    CHECK(running == 0);
    CHECK(most <= limit);
}
