file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(volfilter ${sources})
add_library(volfilter::volfilter ALIAS volfilter)
target_link_libraries(volfilter PUBLIC volfilter_compute)

add_subdirectory(flat)
add_subdirectory(chunked)
volfilter_internal_target(volfilter)
