#define CL_HPP_TARGET_OPENCL_VERSION 120
#define CL_HPP_MINIMUM_OPENCL_VERSION 120
#include <fmt/core.h>

#include "measure.hpp"
#include "volfilter/opencl.hpp"

namespace volfilter::bench {

void time_launch(const Settings& settings) {
    constexpr int launches = 10'000;
    constexpr cl_uint count = 64;
    const Device device = Device::get_default();
    const Kernel add = Kernel::from_source(R"(
        kernel void add(global uint* values, uint count, uint amount) {
            if (get_global_id(0) < count) values[get_global_id(0)] += amount;
        })",
                                           "add");
    const Buffer<cl_uint> values(count);
    cl_kernel kernel = add.native();
    cl_mem memory = values.native();
    cl_command_queue queue = device.native_queue();
    cl_uint expected = 0;

    const auto batch = [&](auto launch) {
        return [&, launch] {
            for (int i = 0; i < launches; ++i) launch();
            device.finish();
            expected += launches;
        };
    };
    const auto raw = [&](cl_event* event) {
        const cl_uint one = 1;
        const std::size_t size = count;
        if ((clSetKernelArg(kernel, 0, sizeof(cl_mem), &memory) |
             clSetKernelArg(kernel, 1, sizeof count, &count) | clSetKernelArg(kernel, 2, sizeof one, &one)) !=
                CL_SUCCESS ||
            clEnqueueNDRangeKernel(queue, kernel, 1, nullptr, &size, nullptr, 0, nullptr, event) !=
                CL_SUCCESS) {
            throw Error("the raw launch failed");
        }
    };
    const auto with_event = [&] {
        cl_event event = nullptr;
        raw(&event);
        if ((clFlush(queue) | clReleaseEvent(event)) != CL_SUCCESS) throw Error("the raw launch failed");
    };
    const auto seconds = median_seconds(
        2 * settings.runs + 1,
        {batch([&] { raw(nullptr); }), batch([&] { add(count, counted(values), 1); }), batch(with_event)});
    if (values.read().get() != std::vector(count, expected)) throw Error("launches were lost");
    fmt::print("| One of {} launches, and the wait for all | Time | Ratio |\n|---|---|---|\n", launches);
    fmt::print("| `clSetKernelArg` and `clEnqueueNDRangeKernel`, no event | {:.2f} us | |\n",
               1e6 * seconds[0] / launches);
    fmt::print("| The same with an event, and `clFlush` | {:.2f} us | {:.2f} |\n",
               1e6 * seconds[2] / launches, seconds[2] / seconds[0]);
    fmt::print("| `Kernel`, checked, with a future | {:.2f} us | {:.2f} |\n", 1e6 * seconds[1] / launches,
               seconds[1] / seconds[0]);
}

}  // namespace volfilter::bench
