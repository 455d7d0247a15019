file(GLOB_RECURSE sources CONFIGURE_DEPENDS core/*.cpp device/*.cpp pipeline/*.cpp filters/*.cpp)

add_library(volfilter_compute ${sources})
add_library(volfilter::compute ALIAS volfilter_compute)
target_include_directories(volfilter_compute PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
target_compile_features(volfilter_compute PUBLIC cxx_std_17)
volfilter_internal_target(volfilter_compute)

if(VOLFILTER_IO)
    add_subdirectory(io)
endif()
