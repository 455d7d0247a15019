add_library(volfilter catalogue.cpp io.cpp preview_step.cpp save_step.cpp messages.cpp selection.cpp)
add_library(volfilter::volfilter ALIAS volfilter)
target_link_libraries(volfilter PUBLIC volfilter_compute)

add_subdirectory(flat)
add_subdirectory(chunked)
volfilter_internal_target(volfilter)
