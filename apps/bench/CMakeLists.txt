find_package(CLI11 REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(volfilter-bench ${sources})
target_link_libraries(volfilter-bench PRIVATE volfilter CLI11::CLI11 OpenCL::OpenCL OpenCL::HeadersCpp)
volfilter_internal_target(volfilter-bench)
