find_package(CLI11 REQUIRED)
find_package(nlohmann_json REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(volfilter_command ${sources})
set_target_properties(volfilter_command PROPERTIES OUTPUT_NAME volfilter)
target_link_libraries(volfilter_command PRIVATE volfilter CLI11::CLI11 nlohmann_json::nlohmann_json)
volfilter_internal_target(volfilter_command)
target_compile_options(volfilter_command PRIVATE $<$<CONFIG:Release>:-O1>)  # it touches no voxels
