# The ITK module: a program that the library starts for a file that needs ITK. See lib/itk.
set(components ITKIOBioRad ITKIOBMP ITKIOBruker ITKIOGIPL ITKIOHDF5 ITKIOJPEG ITKIOJPEG2000 ITKIOLSM ITKIOMINC
               ITKIOStimulate ITKIOTransformHDF5 ITKTransformFactory ITKHDF5)
set(CMAKE_MESSAGE_LOG_LEVEL NOTICE)  # ITK looks for GDCM, which lists each of its tools that is not installed
find_package(ITK 5.2 QUIET)
set(missing ${components})
if(ITK_FOUND)
    list(REMOVE_ITEM missing ${ITK_MODULES_ENABLED})
endif()
if(missing)
    list(JOIN missing ", " missing)
    message(WARNING "The ITK module is left out, and with it MINC, HDF5 and other formats. -DVOLFILTER_ITK=OFF "
                    "silences this. It needs ITK 5.2 or later, with ${missing}.")
    return()
endif()
itk_module_config(used ${components})

add_executable(volfilter_itk_module main.cpp bruker.cpp hdf5.cpp images.cpp reading.cpp transforms.cpp writing.cpp)
volfilter_internal_target(volfilter_itk_module)
target_include_directories(volfilter_itk_module PRIVATE ${PROJECT_SOURCE_DIR}/include)
foreach(folder IN LISTS used_INCLUDE_DIRS)
    if(IS_DIRECTORY ${folder})
        target_include_directories(volfilter_itk_module SYSTEM PRIVATE ${folder})
    endif()
endforeach()
foreach(folder IN LISTS ITK_LIBRARY_DIRS)
    if(IS_DIRECTORY ${folder})
        target_link_directories(volfilter_itk_module PRIVATE ${folder})
    endif()
endforeach()
target_link_libraries(volfilter_itk_module PRIVATE ${used_LIBRARIES})
target_link_options(volfilter_itk_module PRIVATE LINKER:--as-needed)
target_compile_options(volfilter_itk_module PRIVATE $<$<CONFIG:Release>:-O1>)  # the work is done within ITK
if(ITK_VERSION VERSION_LESS 5.3)  # also with GCC, as clang-tidy takes these options
    target_compile_options(volfilter_itk_module PRIVATE "SHELL:-include ${PROJECT_SOURCE_DIR}/scripts/itk_for_clang.inc")
endif()
set_target_properties(volfilter_itk_module PROPERTIES
    OUTPUT_NAME volfilter-itk RUNTIME_OUTPUT_DIRECTORY $<1:${PROJECT_BINARY_DIR}/${helper_folder}>
    # Otherwise its run path in the build tree has an empty entry, which stands for the user's current folder.
    BUILD_WITH_INSTALL_RPATH ON INSTALL_RPATH_USE_LINK_PATH ON)

add_dependencies(volfilter volfilter_itk_module)
