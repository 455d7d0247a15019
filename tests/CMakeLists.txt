find_package(doctest REQUIRED)
set(VOLFILTER_TEST_FILES "." CACHE STRING "Builds only the test files that match this regular expression")

add_library(test_main STATIC support/main.cpp)
target_link_libraries(test_main PUBLIC doctest::doctest)
target_include_directories(test_main PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_compile_definitions(test_main PUBLIC DOCTEST_CONFIG_SUPER_FAST_ASSERTS)

# The tests are themselves the check of a driver, so they skip the known answers. Each is meant for one kernel, so none
# may stand in for it.
set(test_environment VOLFILTER_CACHE=${PROJECT_BINARY_DIR}/cache VOLFILTER_CHECK=off VOLFILTER_STAND_INS=off)

# One program from the .cpp files of a folder, and one CTest test for each file.
function(volfilter_test_folder folder library)
    file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.cpp)
    list(FILTER sources INCLUDE REGEX "${VOLFILTER_TEST_FILES}")
    if(NOT sources)
        return()
    endif()
    add_executable(test_${folder} ${sources})
    target_link_libraries(test_${folder} PRIVATE test_main ${library})
    volfilter_internal_target(test_${folder})
    add_dependencies(test_${folder} volfilter_compile)
    target_compile_options(test_${folder} PRIVATE -O0)  # tests take longer to optimise than to run
    foreach(source IN LISTS sources)
        cmake_path(GET source STEM name)
        add_test(NAME ${folder}.${name} COMMAND test_${folder} --source-file=*/${name}.cpp)
        set_tests_properties(${folder}.${name} PROPERTIES FAIL_REGULAR_EXPRESSION "test cases: +0 "
                                                          ENVIRONMENT "${test_environment}")
    endforeach()
endfunction()

# The layer in front of the driver is linked into the tests, and preloaded into the command.
set(opencl_version CL_TARGET_OPENCL_VERSION=120 CL_HPP_TARGET_OPENCL_VERSION=120 CL_HPP_MINIMUM_OPENCL_VERSION=120)
add_library(test_driver OBJECT driver/disguise.cpp driver/faults.cpp driver/opencl.cpp driver/watch.cpp)
target_include_directories(test_driver PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(test_driver PUBLIC OpenCL::Headers ${CMAKE_DL_LIBS})
target_compile_definitions(test_driver PUBLIC ${opencl_version})
add_library(test_layer MODULE driver/files.cpp)
target_link_libraries(test_layer PRIVATE test_driver)
set_target_properties(test_layer PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)

add_library(test_support STATIC support/volumes.cpp)
target_sources(test_support INTERFACE $<TARGET_OBJECTS:test_driver>)
target_link_libraries(test_support PUBLIC test_main volfilter_compute OpenCL::HeadersCpp ${CMAKE_DL_LIBS})
target_compile_definitions(test_support PUBLIC ${opencl_version})
# The layer defines every function that is used, so the linker would drop the loader behind it.
target_link_options(test_support INTERFACE LINKER:--no-as-needed)
target_link_libraries(test_support PUBLIC OpenCL::OpenCL)
foreach(target test_driver test_layer test_support)
    volfilter_internal_target(${target})
endforeach()
# It is called before any sanitizer is ready.
target_compile_options(test_driver PRIVATE -O0 -fno-sanitize=all)
target_compile_options(test_layer PRIVATE -O0 -fno-sanitize=all)

volfilter_test_folder(unit test_support)
if(TARGET test_unit AND "/loans.cpp" MATCHES "${VOLFILTER_TEST_FILES}")
    add_test(NAME unit.loans_of_a_clinging_driver COMMAND test_unit --source-file=*/loans.cpp)
    set_tests_properties(unit.loans_of_a_clinging_driver PROPERTIES
                         ENVIRONMENT "${test_environment};VOLFILTER_TEST_DISGUISE=clings")
endif()
if(VOLFILTER_IO)
    volfilter_test_folder(io volfilter)
endif()

if(CMAKE_CXX_FLAGS MATCHES fuzzer-no-link)
    add_executable(fuzz_parsers fuzz/parsers.cpp)
    target_include_directories(fuzz_parsers PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
    target_link_libraries(fuzz_parsers PRIVATE volfilter)
    target_link_options(fuzz_parsers PRIVATE -fsanitize=fuzzer)
    volfilter_internal_target(fuzz_parsers)
endif()
