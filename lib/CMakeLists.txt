find_path(VOLFILTER_VKFFT_INCLUDE_DIR vkFFT.h REQUIRED)
find_package(nlohmann_json REQUIRED)

file(GLOB_RECURSE kernels CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/kernels/*.cl)
set(embedded ${CMAKE_CURRENT_BINARY_DIR}/embedded_kernels.cpp)
add_custom_command(
    OUTPUT ${embedded}
    COMMAND ${CMAKE_COMMAND} -DFOLDER=${PROJECT_SOURCE_DIR}/kernels -DOUTPUT=${embedded} -P
            ${PROJECT_SOURCE_DIR}/cmake/embed_kernels.cmake
    DEPENDS ${kernels} ${PROJECT_SOURCE_DIR}/cmake/embed_kernels.cmake
    COMMENT "Embedding the kernels")

set(folders core platform device graph stores plan run cluster itk frameworks meaning filters vetting preparing)
list(TRANSFORM folders APPEND /*.cpp OUTPUT_VARIABLE patterns)
file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${patterns})
add_library(volfilter_compute STATIC ${sources} ${embedded})
target_include_directories(volfilter_compute PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
target_compile_features(volfilter_compute PUBLIC cxx_std_17)
target_link_libraries(volfilter_compute PRIVATE "$<BUILD_INTERFACE:OpenCL::OpenCL;OpenCL::HeadersCpp;Eigen3::Eigen;nlohmann_json::nlohmann_json>")
volfilter_uses(volfilter_compute MODULES libxxhash)
set_source_files_properties(core/version.cpp PROPERTIES COMPILE_DEFINITIONS VOLFILTER_VERSION="${PROJECT_VERSION}")
volfilter_internal_target(volfilter_compute)

# VkFFT is a header of 30,000 lines that writes kernels: optimising it takes a minute, and gains nothing.
target_include_directories(volfilter_compute SYSTEM PRIVATE ${VOLFILTER_VKFFT_INCLUDE_DIR})
set_source_files_properties(filters/convolution/fft.cpp PROPERTIES COMPILE_OPTIONS -O0 SKIP_UNITY_BUILD_INCLUSION ON)

if(VOLFILTER_IO)
    add_subdirectory(io)
endif()
