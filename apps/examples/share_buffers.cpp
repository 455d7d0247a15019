// One line opens a kernel. A buffer serves kernel after kernel with no transfer, and an application's own
// OpenCL objects go in and come out.
#define CL_HPP_TARGET_OPENCL_VERSION 120
#define CL_HPP_MINIMUM_OPENCL_VERSION 120
#define CL_HPP_ENABLE_EXCEPTIONS
#include <iostream>
#include <volfilter/opencl.hpp>

namespace vf = volfilter;

constexpr const char* source = R"(
    kernel void add(global int* values, uint count, int amount) {
        if (get_global_id(0) < count) values[get_global_id(0)] += amount;
    }
    kernel void negate(global int* values) { values[get_global_id(0)] *= -1; })";

int main() try {
    const vf::Buffer<int> values({1, 2, 3});
    vf::Kernel::from_source(source, "add")(values.size(), vf::counted(values), 10);
    vf::Kernel::from_source(source, "negate")(values.size(), values);

    // The raw handles, for code that wants them.
    std::vector<int> seen(3);
    cl::copy(vf::cl_queue_of(values.device()), vf::cl_buffer_of(values), seen.begin(), seen.end());
    const bool chained = seen == std::vector{-11, -12, -13};

    // The other way: the application's queue and buffer.
    const cl::Context context(vf::cl_device_of(values.device()));
    const cl::CommandQueue queue(context);
    const cl::Buffer own(queue, seen.begin(), seen.end(), false);
    const vf::Device device = vf::Device::adopt(queue());
    vf::Kernel::from_source(source, "negate", device)(3, vf::Buffer<int>::adopt(device, own()));
    cl::copy(queue, own, seen.begin(), seen.end());
    const bool adopted = seen == std::vector{11, 12, 13};

    std::cout << "chained: " << chained << ", adopted: " << adopted << '\n';
    return chained && adopted ? 0 : 1;
} catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
}
