#pragma once

// The one header that includes OpenCL-CLHPP. Set its CL_HPP_* macros first, as you would without volfilter.
#include <CL/opencl.hpp>

#include "volfilter/kernel.hpp"

#pragma GCC visibility push(default)
namespace volfilter {

/// Each of these retains the handle. The way back is `adopt`, given `object()`.
inline cl::Device cl_device_of(const Device& device) {
    return cl::Device(device.native(), true);
}
inline cl::Context cl_context_of(const Device& device) {
    return cl::Context(device.native_context(), true);
}
inline cl::CommandQueue cl_queue_of(const Device& device) {
    return cl::CommandQueue(device.native_queue(), true);
}
inline cl::Buffer cl_buffer_of(const RawBuffer& buffer) {
    return cl::Buffer(buffer.native(), true);
}
inline cl::Image3D cl_image_of(const Texture& texture) {
    return cl::Image3D(texture.native(), true);
}

}  // namespace volfilter
#pragma GCC visibility pop
