add_executable(volfilter_compile main.cpp)
volfilter_internal_target(volfilter_compile)
target_link_libraries(volfilter_compile PRIVATE volfilter_compute OpenCL::HeadersCpp)
target_link_options(volfilter_compile PRIVATE LINKER:--gc-sections)
set_target_properties(volfilter_compile PROPERTIES
    OUTPUT_NAME volfilter-compile RUNTIME_OUTPUT_DIRECTORY $<1:${PROJECT_BINARY_DIR}/${helper_folder}>
    # Otherwise its run path in the build tree has an empty entry, which stands for the user's current folder.
    BUILD_WITH_INSTALL_RPATH ON INSTALL_RPATH_USE_LINK_PATH ON)

if(NOT PROJECT_IS_TOP_LEVEL AND NOT BUILD_SHARED_LIBS)
    # This puts the helpers' folder into the application's run path, where the library looks.
    target_link_directories(volfilter_compute INTERFACE $<BUILD_INTERFACE:${PROJECT_BINARY_DIR}/${helper_folder}>)
endif()
if(VOLFILTER_IO)
    add_dependencies(volfilter volfilter_compile)
endif()
