find_package(CLI11 REQUIRED)
find_package(nlohmann_json REQUIRED)

# Apart from main(), since the Python module holds the command too.
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
list(FILTER sources EXCLUDE REGEX "/entry\\.cpp$")
add_library(volfilter_command_code OBJECT ${sources})
target_link_libraries(volfilter_command_code PUBLIC volfilter PRIVATE CLI11::CLI11 nlohmann_json::nlohmann_json OpenCL::HeadersCpp)
volfilter_internal_target(volfilter_command_code)
target_compile_options(volfilter_command_code PRIVATE $<$<CONFIG:Release>:-O1>)  # it touches no voxels

add_executable(volfilter_command entry.cpp)
set_target_properties(volfilter_command PROPERTIES OUTPUT_NAME volfilter)
target_link_libraries(volfilter_command PRIVATE volfilter_command_code)
volfilter_internal_target(volfilter_command)
