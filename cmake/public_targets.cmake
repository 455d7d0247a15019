# The targets that users link: volfilter::compute, volfilter::volfilter, volfilter::itk and volfilter::vtk.
#
# The code is always compiled into archives, which the command and the tests link because they use private
# functions. The formats use them too, so a shared build joins both archives into one library.

set(archives volfilter_compute)
if(VOLFILTER_IO)
    list(PREPEND archives volfilter)
endif()
list(GET archives 0 library_name)

if(BUILD_SHARED_LIBS)
    list(TRANSFORM archives REPLACE ".+" "$<TARGET_OBJECTS:\\0>" OUTPUT_VARIABLE objects)
    add_library(volfilter_shared SHARED ${objects})
    target_link_libraries(volfilter_shared PRIVATE $<BUILD_INTERFACE:${library_name}>)
    target_include_directories(volfilter_shared INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
    target_compile_features(volfilter_shared INTERFACE cxx_std_17)
    # The library's threads run until the process ends, so it must never be unloaded.
    target_link_options(volfilter_shared PRIVATE
        LINKER:--version-script=${CMAKE_CURRENT_LIST_DIR}/exports.map LINKER:--no-undefined LINKER:-z,nodelete)
    set_target_properties(volfilter_shared PROPERTIES
        OUTPUT_NAME ${library_name} LINKER_LANGUAGE CXX LINK_DEPENDS ${CMAKE_CURRENT_LIST_DIR}/exports.map
        VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
    set(compute_target volfilter_shared)
    set(io_target volfilter_shared_io)
    if(VOLFILTER_IO)
        add_library(volfilter_shared_io INTERFACE)
        target_link_libraries(volfilter_shared_io INTERFACE volfilter_shared)
    endif()
else()
    set(compute_target volfilter_compute)
    set(io_target volfilter)
endif()

# Only headers. The application brings its own ITK or VTK.
foreach(toolkit itk vtk)
    add_library(volfilter_${toolkit} INTERFACE)
    target_link_libraries(volfilter_${toolkit} INTERFACE ${compute_target})
endforeach()

set(public_targets)
macro(volfilter_publish target name)
    add_library(volfilter::${name} ALIAS ${target})
    set_target_properties(${target} PROPERTIES EXPORT_NAME ${name})
    list(APPEND public_targets ${target})
endmacro()
volfilter_publish(${compute_target} compute)
volfilter_publish(volfilter_itk itk)
volfilter_publish(volfilter_vtk vtk)
if(VOLFILTER_IO)
    volfilter_publish(${io_target} volfilter)
endif()
