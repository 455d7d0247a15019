# An ordinary SDL project, which also builds on its own against an installed volfilter.
cmake_minimum_required(VERSION 3.22)
project(viewer LANGUAGES CXX)

find_package(SDL2 REQUIRED)
if(NOT TARGET volfilter::volfilter)
    find_package(volfilter REQUIRED)
endif()

add_executable(example_viewer viewer.cpp)
target_link_libraries(example_viewer PRIVATE volfilter::volfilter SDL2::SDL2)
set_target_properties(example_viewer PROPERTIES CXX_STANDARD 17 UNITY_BUILD OFF)
