add_library(volfilter catalogue.cpp io.cpp preview_step.cpp losses.cpp messages.cpp selection.cpp units.cpp)
add_library(volfilter::volfilter ALIAS volfilter)
target_link_libraries(volfilter PUBLIC volfilter_compute)

add_subdirectory(flat)
add_subdirectory(chunked)
volfilter_internal_target(volfilter)
