#pragma once

#include <CL/cl.h>

#include <string>

/// Makes every device pass for a lesser one, and refuse what that would. VOLFILTER_TEST_DISGUISE lists any
/// of:
///
///     no-images, no-3d-writes, no-doubles
///     small          images of 32^3, groups of 64 and 16 KiB of local memory
///     little-memory  256 KiB at once, of 4 MiB
///     cpu, gpu       that kind, with the host's memory or its own
///     untested       a driver's version that no release knows
///     clings         it never destroys a buffer that stands on the host's memory
///     lazy, crashes  it skips the kernel `voxelwise` in silence, or crashes on it; but not on POCL's basic
///     device
namespace test::driver::disguise {

cl_int device_info(cl_device_id device, cl_device_info name, size_t size, void* value, size_t* size_back);
bool admits_buffer(size_t bytes);
bool admits_image(const cl_image_desc& image);
bool admits_launch(cl_kernel kernel, cl_uint dimensions, const size_t* group);
bool clings();
/// Whether to skip this launch. It may not return.
bool skips(cl_command_queue queue, const char* kernel);
/// What stands before each program, so that it does not compile if it uses what the device lacks.
std::string preamble();
/// What follows the options of each build.
std::string build_options(cl_device_id device);

}  // namespace test::driver::disguise
