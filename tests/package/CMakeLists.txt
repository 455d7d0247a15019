# An application that takes volfilter as users do: from a git URL if one is given, else from an installed package.
cmake_minimum_required(VERSION 3.22)
project(application LANGUAGES C CXX)
set(CMAKE_CXX_STANDARD 17)
set(examples ${CMAKE_CURRENT_SOURCE_DIR}/../../apps/examples)

if(URL)
    include(FetchContent)
    # Compiled from a folder directly under its source, it finds the main build's objects in ccache.
    FetchContent_Declare(volfilter GIT_REPOSITORY ${URL} GIT_TAG main
                         SOURCE_DIR ${CLONE} BINARY_DIR ${CLONE}/build PATCH_COMMAND mkdir -p build)
    set(CMAKE_CXX_COMPILER_LAUNCHER env --chdir ${CLONE}/build ccache)
    enable_testing()
    FetchContent_MakeAvailable(volfilter)
    unset(CMAKE_CXX_COMPILER_LAUNCHER)
    foreach(leak CMAKE_UNITY_BUILD CMAKE_POSITION_INDEPENDENT_CODE CMAKE_RUNTIME_OUTPUT_DIRECTORY BUILD_SHARED_LIBS)
        if(DEFINED ${leak})
            message(FATAL_ERROR "volfilter has set ${leak}")
        endif()
    endforeach()
else()
    find_package(volfilter 0.1 REQUIRED COMPONENTS ${COMPONENTS})
endif()

add_executable(denoise ${examples}/denoise.cpp)
target_link_libraries(denoise PRIVATE volfilter::volfilter)

if("compute" IN_LIST COMPONENTS)
    foreach(name own_filter own_stencil own_loop)
        add_executable(${name} ${examples}/${name}.cpp)
        target_link_libraries(${name} PRIVATE volfilter::compute)
    endforeach()
endif()

if("itk" IN_LIST COMPONENTS)
    find_package(doctest REQUIRED)
    add_executable(test_itk ../itk/adaptor.cpp)
    target_link_libraries(test_itk PRIVATE volfilter::itk doctest::doctest)
    target_compile_options(test_itk PRIVATE -Wall -Wextra -Wpedantic)
endif()

if("vtk" IN_LIST COMPONENTS)
    find_package(doctest REQUIRED)
    add_executable(test_vtk ../vtk/adaptor.cpp)
    target_link_libraries(test_vtk PRIVATE volfilter::vtk doctest::doctest)
    target_compile_options(test_vtk PRIVATE -Wall -Wextra -Wpedantic)
    # Unlike a run path, this also finds what VTK's libraries need of each other, outside the system's folders.
    target_link_options(test_vtk PRIVATE LINKER:--disable-new-dtags)
endif()
