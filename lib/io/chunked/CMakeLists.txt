target_sources(volfilter PRIVATE formats.cpp)
