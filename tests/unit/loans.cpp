// Host memory that is lent to a device. These also run on a driver that never destroys such an object.

#include <doctest/doctest.h>

#include <CL/cl.h>
#include <sys/mman.h>

#include <algorithm>
#include <numeric>
#include <thread>

#include "driver/watch.hpp"
#include "support/volumes.hpp"

namespace {

vf::Kernel increment() {
    return vf::Kernel::from_source("kernel void add(global int* n) { ++*n; }", "add");
}

bool expires(const std::weak_ptr<const void>& owner) {
    for (int wait = 0; wait < 2000 && !owner.expired(); ++wait)
        std::this_thread::sleep_for(std::chrono::milliseconds(5));
    return owner.expired();
}

}  // namespace

TEST_CASE("an array can be lent again once its buffer has been dropped, though its future and kernel live") {
    const vf::Kernel kernel = increment();
    const auto number = std::make_shared<int>(0);
    const auto first = kernel(1, vf::Buffer<int>::borrow(number.get(), 1, number));
    if (!kernel.device().info().shares_host_memory) first.get();
    kernel(1, vf::Buffer<int>::borrow(number.get(), 1, number)).get();
    CHECK(*number == 2);
}

TEST_CASE("an owner is released once the commands have ended") {
    auto number = std::make_shared<int>(0);
    const std::weak_ptr<int> watched = number;
    const auto added = increment()(1, vf::Buffer<int>::borrow(number.get(), 1, number));
    added.get();
    number.reset();
    CHECK(expires(watched));
}

TEST_CASE("an owner outlives a handle that the application has retained") {
    auto number = std::make_shared<int>(0);
    const std::weak_ptr<int> watched = number;
    cl_mem handle = nullptr;
    {
        const auto buffer = vf::Buffer<int>::borrow(number.get(), 1, number);
        clRetainMemObject(handle = buffer.native());
    }
    number.reset();
    vf::Device::get_default().finish();
    std::this_thread::sleep_for(std::chrono::milliseconds(100));
    CHECK_FALSE(watched.expired());
    clReleaseMemObject(handle);
}

TEST_CASE("one output serves run after run, with no copy") {
    test::Random random(1);
    const vf::Volume input = test::noise({{40, 30, 20}, vf::PixelType::uint8}, random);
    const vf::Pipeline flip = vf::Pipeline::parse({"flip", "x"}, vf::filter_catalogue());
    const vf::RunOptions options{.host_memory = vf::HostMemory::use, .output = vf::Volume(input.info())};
    const test::driver::Watch watch;
    for (int run = 0; run < 3; ++run) flip(input, options);
    CHECK(test::same_bytes(flip(*options.output), input));
    const auto is_on_output = [&](const auto& made) { return made.host == options.output->frame(0).data; };
    if (vf::Device::get_default().info().shares_host_memory)
        CHECK(std::ranges::count_if(watch.allocations(), is_on_output) == 3 + 1);
}

TEST_CASE("read-only memory is lent with the flags that Intel's GPUs need for read-only pages") {
    static const std::array<std::uint8_t, 64> values{};
    const test::driver::Watch watch;
    vf::Buffer<std::uint8_t>::borrow(values.data(), values.size(), {});
    const vf::Volume view = vf::Volume::view(values.data(), {4, 4, 4});
    const vf::Texture texture(vf::Device::get_default(), view, vf::HostMemory::use);
    REQUIRE(watch.allocations().size() >= 2);  // on a CPU, a texture may have a buffer over the same memory
    for (const auto& made : watch.allocations())
        CHECK(made.flags == (CL_MEM_USE_HOST_PTR | CL_MEM_READ_ONLY | CL_MEM_HOST_READ_ONLY));
}

TEST_CASE("the copies that a GPU in the host's memory may make count against the budget") {
    vf::DeviceInfo integrated = vf::Device::get_default().info();
    integrated.kind = vf::DeviceKind::gpu;
    integrated.shares_host_memory = true;
    test::Random random(2);
    const vf::Volume input = test::noise({{64, 64, 64}, vf::PixelType::uint8}, random);
    const vf::Pipeline flip = vf::Pipeline::parse({"flip", "x"}, vf::filter_catalogue());
    const vf::Volume expected = flip(input);
    constexpr std::size_t budget = 100'000;
    const test::driver::Watch watch;
    CHECK(test::same_bytes(
        flip(input, {.devices = {vf::Device::get_default().with_info(integrated)}, .memory = budget}),
        expected));
    for (const auto& made : watch.allocations()) CHECK(made.bytes <= budget / 2);
}

TEST_CASE("mapping what was lent as const writes nothing to it, though the driver may keep a copy") {
    constexpr std::size_t bytes = 1 << 20;
    const std::shared_ptr<void> pages(
        mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0),
        [](void* start) { munmap(start, bytes); });
    // As the voxels of a NIfTI file lie, which is too odd a place for some drivers.
    int* const numbers = static_cast<int*>(pages.get()) + 88;
    std::iota(numbers, numbers + 64'000, 0);
    REQUIRE(mprotect(pages.get(), bytes, PROT_READ) == 0);
    const int* const fixed = numbers;
    CHECK(vf::Buffer<int>::borrow(fixed, 64'000, pages).map_read(500, 60'000)[7] == 507);
    const vf::Texture texture(vf::Device::get_default(), vf::Volume::view(fixed, {40, 40, 40}, pages),
                              vf::HostMemory::use);
    CHECK(texture.map_read<int>()(1, 2, 3) == 1 + 2 * 40 + 3 * 1600);
}
