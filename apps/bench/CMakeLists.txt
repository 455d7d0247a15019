find_package(CLI11 REQUIRED)
option(VOLFILTER_BENCH_ITK "Time ITK's filters beside volfilter's" ON)

add_executable(volfilter-bench main.cpp filters.cpp launch.cpp measure.cpp streaming.cpp)
target_link_libraries(volfilter-bench PRIVATE volfilter::compute CLI11::CLI11 OpenCL::OpenCL OpenCL::HeadersCpp)
volfilter_internal_target(volfilter-bench)

if(VOLFILTER_BENCH_ITK)
    find_package(ITK 5.2 REQUIRED COMPONENTS ITKSmoothing ITKThresholding ITKImageIntensity)
    target_sources(volfilter-bench PRIVATE itk_peers.cpp)
    target_compile_definitions(volfilter-bench PRIVATE VOLFILTER_BENCH_ITK)
    target_include_directories(volfilter-bench SYSTEM PRIVATE ${ITK_INCLUDE_DIRS})
    target_link_libraries(volfilter-bench PRIVATE ${ITK_LIBRARIES})
endif()
