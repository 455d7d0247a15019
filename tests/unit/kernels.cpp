#include <doctest/doctest.h>

#include <fstream>
#include <numeric>
#include <thread>

#include "device/programs/includes.hpp"
#include "support/temporary_folder.hpp"
#include "support/volumes.hpp"
#include "volfilter/opencl.hpp"

using vf::ArgumentError;
using Floats = std::vector<float>;

namespace {

vf::Kernel divide(const vf::Device& device = vf::Device::get_default()) {
    return vf::Kernel::from_source(R"(
        typedef float real;
        kernel void divide(global const real* values, uint count, real divisor, global real* results) {
            if (get_global_id(0) < count) results[get_global_id(0)] = values[get_global_id(0)] / divisor;
        })",
                                   "divide", device);
}

}  // namespace

TEST_CASE("any global size works") {
    for (const std::size_t size : {0, 1, 10, 1009}) {
        const vf::Buffer<float> values(Floats(size, 6));
        const vf::Buffer<float> halves(size);
        divide()(size, counted(values), 2.0F, halves);
        CHECK(halves.read().get() == Floats(size, 3));
    }
    const vf::Buffer<float> ten(Floats(10, 6));
    divide()(vf::Grid(10).rounded_up_to(8), counted(ten), 2.0F, ten);
    CHECK(ten.read().get() == Floats(10, 3));
    CHECK_REFUSED(ArgumentError, "do not divide",
                  divide()(vf::Grid(10).in_groups_of(8), counted(ten), 2.0F, ten));
}

TEST_CASE("arguments are checked against the kernel's signature") {
    const vf::Buffer<float> floats(4);
    const vf::Buffer<int> ints(4);
    const vf::Buffer<float> elsewhere(4, test::twin_of(vf::Device::get_default()));
    const vf::Kernel kernel = divide();
    CHECK_REFUSED(ArgumentError, "takes 4 arguments", kernel(4, floats, 2.0F, floats));
    CHECK_REFUSED(ArgumentError, "(float divisor) was given a value of type double",
                  kernel(4, counted(floats), 2.0, floats));
    CHECK_REFUSED(ArgumentError, "(float divisor) was given an integer",
                  kernel(4, counted(floats), 2, floats));
    CHECK_REFUSED(ArgumentError, "(float divisor) was given a buffer",
                  kernel(4, counted(floats), floats, floats));
    CHECK_REFUSED(ArgumentError, "values) was given a buffer of int", kernel(4, counted(ints), 2.0F, floats));
    CHECK_REFUSED(ArgumentError, "results) was given a value", kernel(4, counted(floats), 2.0F, 2.0F));
    CHECK_REFUSED(ArgumentError, "(uint count) cannot hold -1", kernel(4, floats, -1, 2.0F, floats));
    CHECK_REFUSED(ArgumentError, "another Device", kernel(4, counted(floats), 2.0F, elsewhere));
    const auto mapping = floats.map_read();
    CHECK_REFUSED(ArgumentError, "results) is mapped for reading", kernel(4, counted(floats), 2.0F, floats));
}

TEST_CASE("a build error has the log, with the user's own file and line") {
    const test::TemporaryFolder folder;
    std::ofstream(folder / "helper.cl") << "#pragma once\nfloat twice(float x) { return 2 * x; }\n";
    std::ofstream(folder / "mine.cl")
        << "\xEF\xBB\xBF#include <volfilter.cl>\r\n#include \"helper.cl\"\r\n\r\n"
           "kernel void broken(global float* v) { v[0] = twice(nonsense); }\r\n";
    CHECK_REFUSED(vf::BuildError, "mine.cl:4:", vf::Kernel::from_file(folder / "mine.cl", "broken"));
    CHECK_REFUSED(vf::BuildError, "CL_BUILD_PROGRAM_FAILURE",
                  vf::Kernel::from_file(folder / "mine.cl", "broken"));
    CHECK_REFUSED(vf::FileError, "missing.cl", vf::Kernel::from_file(folder / "missing.cl", "any"));
    CHECK_REFUSED(ArgumentError, "it has: one", vf::Kernel::from_source("kernel void one() {}", "two"));
}

TEST_CASE("a log that counts the lines of the expanded text gets the files' own") {
    const std::string expanded = vf::detail::expand_includes({"one\ntwo\nthree", "a \"b\"?.cl"}).text;
    CHECK(vf::detail::with_own_lines("<kernel>:3:7: error\n  two\nb.cl:3:1: note", expanded) ==
          "a \"b\"?.cl:2:7: error\n  two\nb.cl:3:1: note");
}

TEST_CASE("what would crash a driver is refused: a struct's size, alignment, local memory") {
    const auto kernel = vf::Kernel::from_source(R"(
        typedef struct { float a, b, c; } Triple;
        kernel void take(Triple one, global Triple* many, uint count, global const float8* wide, local float* room) {
            many[count - 1].c = one.b;
        })",
                                                "take");
    struct Triple {
        float a, b, c;
    };
    const vf::Buffer<Triple> many(2);
    const vf::Buffer<float> floats(8);
    const auto room = vf::local_memory<float>(1);
    kernel(1, Triple{1, 2, 3}, counted(many), floats, room);
    CHECK(many.read().get()[1].c == 2);
    CHECK_REFUSED(ArgumentError, "Triple one", kernel(1, 3, counted(many), floats, room));
    CHECK_REFUSED(ArgumentError, "Triple one",
                  kernel(1, std::array<float, 2>{}, counted(many), floats, room));
    CHECK_REFUSED(ArgumentError, "Triple* many", kernel(1, Triple{}, counted(floats), floats, room));
    CHECK_REFUSED(ArgumentError, "local memory",
                  kernel(1, Triple{}, counted(many), floats, vf::local_memory<float>(1 << 28)));
    alignas(32) static const std::array<float, 9> values{};
    CHECK_REFUSED(ArgumentError, "aligned to 32",
                  kernel(1, Triple{}, counted(many), vf::Buffer<float>::borrow(&values[1], 8, {}), room));
}

TEST_CASE("a kernel may have no parameters") {
    CHECK_NOTHROW(vf::Kernel::from_source("kernel void one() {}", "one")(1).get());
}

TEST_CASE("a driver's error names the call and the code") {
    const vf::Buffer<float> values(1 << 20);
    try {
        divide()(vf::Grid(1 << 20).in_groups_of(1 << 20), counted(values), 2.0F, values);
        FAIL("no device has such work-groups");
    } catch (const vf::DeviceError& error) {
        CHECK(error.call() == "clEnqueueNDRangeKernel");
        CHECK(std::string(error.what()).find("CL_INVALID_WORK_") != std::string::npos);
    }
}

TEST_CASE("a borrowed array holds the result, and outlives every handle that the driver needs it for") {
    auto array = std::make_shared<Floats>(1 << 20, 4096);
    const std::weak_ptr<Floats> alive = array;
    SUBCASE("the result") {
        const auto values = vf::Buffer<float>::borrow(array->data(), array->size(), array);
        divide()(values.size(), counted(values), 2.0F, values).get();
        CHECK(std::count(array->begin(), array->end(), 2048) == 1 << 20);
        CHECK_REFUSED(ArgumentError, "lent to a device already",
                      vf::Buffer<float>::borrow(array->data() + 8, 8, array));
    }
    SUBCASE("the lifetime") {
        const vf::Device device = vf::Device::get_default();
        const vf::Buffer<float> results(array->size());
        results.read().get();
        cl::UserEvent gate(cl_context_of(device));
        const std::vector<cl::Event> after{gate};
        cl_queue_of(device).enqueueBarrierWithWaitList(&after);
        divide()(results.size(),
                 counted(vf::Buffer<float>::borrow(std::as_const(*array).data(), array->size(), array)), 2.0F,
                 results);
        array.reset();
        CHECK_FALSE(alive.expired());
        gate.setStatus(CL_COMPLETE);
        CHECK(results.read().get().back() == 2048);
    }
    array.reset();
    for (int wait = 0; wait < 5000 && !alive.expired(); ++wait)
        std::this_thread::sleep_for(std::chrono::milliseconds(1));
    CHECK(alive.expired());
}

TEST_CASE("a buffer is written, mapped and read") {
    const vf::Buffer<int> buffer(5);
    buffer.write({1, 2});
    buffer.map_write(3, 2)[1] = 9;
    CHECK(buffer.read().get() == std::vector{1, 2, 0, 0, 9});
    CHECK_REFUSED(ArgumentError, "do not fit", buffer.write(std::vector<int>(6)));
    CHECK_REFUSED(ArgumentError, "does not lie within", buffer.map_read(4, 2));
    const std::vector<int> constant{7, 8};
    const auto lent = vf::Buffer<int>::borrow(constant.data(), 2, nullptr);
    CHECK_REFUSED(ArgumentError, "read-only", lent.zero());
    CHECK(lent.map_read()[1] == 8);
}

TEST_CASE("an application hands over its own context, queue, buffer and image") {
    const cl::Device card = cl_device_of(vf::Device::get_default());
    const cl::Context context(card);
    const cl::CommandQueue queue(context, card);
    Floats host(27, 8);
    const cl::Buffer own(context, CL_MEM_COPY_HOST_PTR, sizeof(float) * host.size(), host.data());
    const cl::Image3D image(context, CL_MEM_COPY_HOST_PTR, {CL_R, CL_FLOAT}, 3, 3, 3, 0, 0, host.data());

    const vf::Device device = vf::Device::adopt(queue());
    const auto values = vf::Buffer<float>::adopt(device, own());
    divide(device)(values.size(), counted(values), 4.0F, values);
    queue.enqueueReadBuffer(own, CL_TRUE, 0, sizeof(float) * host.size(), host.data());
    CHECK(host == Floats(27, 2));
    const vf::Texture median = vf::Pipeline(vf::Median{})(vf::Texture::adopt(device, image()));
    CHECK(cl_image_of(median).getInfo<CL_MEM_CONTEXT>()() == context());
    CHECK(median.map_read<float>()(1, 1, 1) == 8);
    CHECK_REFUSED(ArgumentError, "another context",
                  vf::Buffer<float>::adopt(vf::Device::get_default(), own()));
    CHECK_REFUSED(ArgumentError, "not a 3D image", vf::Texture::adopt(device, own()));
}
