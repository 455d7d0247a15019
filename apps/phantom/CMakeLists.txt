add_executable(volfilter-phantom main.cpp)
target_link_libraries(volfilter-phantom PRIVATE volfilter::volfilter)
volfilter_warnings(volfilter-phantom)
