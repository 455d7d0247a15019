find_package(doctest REQUIRED)
set(VOLFILTER_TEST_FILES "." CACHE STRING "Builds only the test files that match this regular expression")

add_library(test_main STATIC support/main.cpp)
target_link_libraries(test_main PUBLIC doctest::doctest)
target_include_directories(test_main PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_compile_definitions(test_main PUBLIC DOCTEST_CONFIG_SUPER_FAST_ASSERTS)

# One program from the .cpp files of a folder, and one CTest test for each file. POCL compiles a kernel a second
# time for the program cache, so that is off here; the examples and the command's tests cover it.
function(volfilter_test_folder folder library)
    file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.cpp)
    list(FILTER sources INCLUDE REGEX "${VOLFILTER_TEST_FILES}")
    if(NOT sources)
        return()
    endif()
    add_executable(test_${folder} ${sources})
    target_link_libraries(test_${folder} PRIVATE test_main ${library})
    volfilter_internal_target(test_${folder})
    target_compile_options(test_${folder} PRIVATE -O0)  # tests take longer to optimise than to run
    foreach(source IN LISTS sources)
        cmake_path(GET source STEM name)
        add_test(NAME ${folder}.${name} COMMAND test_${folder} --source-file=*/${name}.cpp)
        set_tests_properties(${folder}.${name} PROPERTIES FAIL_REGULAR_EXPRESSION "test cases: +0 "
                                                          ENVIRONMENT VOLFILTER_CACHE=off)
    endforeach()
endfunction()

add_library(test_support OBJECT support/driver.cpp support/volumes.cpp)
target_link_libraries(test_support PUBLIC test_main volfilter_compute OpenCL::OpenCL OpenCL::HeadersCpp ${CMAKE_DL_LIBS})
target_compile_definitions(test_support PUBLIC CL_TARGET_OPENCL_VERSION=120 CL_HPP_TARGET_OPENCL_VERSION=120
                                               CL_HPP_MINIMUM_OPENCL_VERSION=120)
volfilter_internal_target(test_support)

volfilter_test_folder(unit test_support)
if(VOLFILTER_IO)
    volfilter_test_folder(io volfilter)
endif()
