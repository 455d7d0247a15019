cmake_minimum_required(VERSION 3.22)
project(volfilter VERSION 0.1.0 DESCRIPTION "Fast filters for 3D volumes on any OpenCL device" LANGUAGES C CXX)

option(VOLFILTER_IO "Build the file formats and the command, which need ITK" ON)
option(VOLFILTER_TESTS "Build the tests and examples" ${PROJECT_IS_TOP_LEVEL})
option(VOLFILTER_BENCH "Build the benchmark" OFF)
option(VOLFILTER_WERROR "Treat compiler warnings as errors" OFF)

if(PROJECT_IS_TOP_LEVEL)
    if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
        set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
    endif()
    set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
    set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
endif()
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)

find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)
find_package(fmt REQUIRED)

function(volfilter_warnings target)
    target_compile_options(${target} PRIVATE -Wall -Wextra -Wpedantic $<$<BOOL:${VOLFILTER_WERROR}>:-Werror>)
    if(CMAKE_CXX_COMPILER_ID STREQUAL GNU AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 13)
        target_compile_options(${target} PRIVATE -Wno-restrict)  # a false alarm on "text" + std::string
    endif()
endfunction()

# For code that may use C++20 and the headers under lib/.
function(volfilter_internal_target target)
    volfilter_warnings(${target})
    target_compile_features(${target} PRIVATE cxx_std_20)
    target_include_directories(${target} PRIVATE ${volfilter_SOURCE_DIR}/lib)
    target_link_libraries(${target} PRIVATE fmt::fmt Threads::Threads)
endfunction()

add_subdirectory(lib)
if(VOLFILTER_TESTS)
    enable_testing()
    add_subdirectory(tests)
endif()
add_subdirectory(apps)
