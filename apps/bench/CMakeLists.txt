find_package(CLI11 REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
list(FILTER sources EXCLUDE REGEX "/bare[.]cpp$")
add_executable(volfilter-bench ${sources})
target_link_libraries(volfilter-bench PRIVATE volfilter CLI11::CLI11 OpenCL::OpenCL OpenCL::HeadersCpp)
target_link_options(volfilter-bench PRIVATE
                    LINKER:--wrap=clEnqueueNDRangeKernel,--wrap=clCreateBuffer,--wrap=clCreateKernel)
volfilter_internal_target(volfilter-bench)

add_executable(volfilter-bare bare.cpp)
target_link_libraries(volfilter-bare PRIVATE OpenCL::OpenCL OpenCL::HeadersCpp)
target_compile_definitions(volfilter-bare PRIVATE CL_HPP_ENABLE_EXCEPTIONS CL_HPP_TARGET_OPENCL_VERSION=120
                                                  CL_HPP_MINIMUM_OPENCL_VERSION=120)
volfilter_warnings(volfilter-bare)
