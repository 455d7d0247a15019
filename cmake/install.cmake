# What `cmake --install` and CPack deliver. Every path in it is relative, so the prefix may be moved.
include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/volfilter)
install(TARGETS ${public_targets} EXPORT volfilter-targets INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(EXPORT volfilter-targets NAMESPACE volfilter:: DESTINATION ${package_folder})
install(DIRECTORY include/volfilter TYPE INCLUDE)
# The library has these built in. They are for those who write a filter on a framework to read.
install(DIRECTORY kernels DESTINATION ${CMAKE_INSTALL_DATADIR}/volfilter)
install(FILES LICENSE DESTINATION ${CMAKE_INSTALL_DOCDIR} RENAME copyright)

install(TARGETS volfilter_compile DESTINATION ${helper_folder})
if(TARGET volfilter_itk_module)
    install(TARGETS volfilter_itk_module DESTINATION ${helper_folder})
endif()

# Archives bring their own dependencies along.
set(pc_libs)
set(pc_modules)
if(BUILD_SHARED_LIBS)
    set(pc_libs -l${library_name})
else()
    foreach(archive IN LISTS archives)
        get_target_property(${archive}_modules ${archive} VOLFILTER_MODULES)
        get_target_property(${archive}_libraries ${archive} VOLFILTER_LIBRARIES)
        list(APPEND pc_modules ${${archive}_modules})
    endforeach()
    list(APPEND pc_modules fmt OpenCL)
    set(pc_libs ${archives} ${volfilter_libraries} stdc++ m pthread)
    list(TRANSFORM pc_libs PREPEND -l)
    # An application that holds the archives finds the helper programs by its run path.
    file(RELATIVE_PATH libdir_to_helpers ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_PREFIX}/${helper_folder})
    list(APPEND pc_libs "-Wl,-rpath,\${libdir}/${libdir_to_helpers}")
    target_link_directories(volfilter_compute INTERFACE $<INSTALL_INTERFACE:${helper_folder}>)
endif()

configure_file(cmake/volfilter-config.cmake.in package/volfilter-config.cmake @ONLY)
write_basic_package_version_file(package/volfilter-config-version.cmake COMPATIBILITY SameMinorVersion)
install(FILES ${PROJECT_BINARY_DIR}/package/volfilter-config.cmake
              ${PROJECT_BINARY_DIR}/package/volfilter-config-version.cmake DESTINATION ${package_folder})

file(RELATIVE_PATH pc_include ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_FULL_INCLUDEDIR})
list(JOIN pc_libs " " pc_libs)
list(JOIN pc_modules ", " pc_modules)
string(REPLACE ">=" " >= " pc_modules "${pc_modules}")
configure_file(cmake/volfilter.pc.in package/volfilter.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/package/volfilter.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

if(TARGET volfilter_command)
    install(TARGETS volfilter_command)
    set(scripts apps/volfilter/completion/volfilter)
    install(FILES ${scripts}.bash DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions RENAME volfilter)
    install(FILES ${scripts}.zsh DESTINATION ${CMAKE_INSTALL_DATADIR}/zsh/vendor-completions RENAME _volfilter)
    install(FILES ${scripts}.fish DESTINATION ${CMAKE_INSTALL_DATADIR}/fish/vendor_completions.d)
endif()

if(TARGET volfilter_command AND NOT CMAKE_CROSSCOMPILING)
    set(man_page ${PROJECT_BINARY_DIR}/package/volfilter.1.gz)
    add_custom_command(
        OUTPUT ${man_page}
        COMMAND volfilter_command list --man > volfilter.1
        COMMAND gzip -9 --no-name --force volfilter.1
        DEPENDS volfilter_command
        WORKING_DIRECTORY ${PROJECT_BINARY_DIR}/package
        COMMENT "Writing the man page")
    add_custom_target(volfilter_man_page ALL DEPENDS ${man_page})
    install(FILES ${man_page} DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
endif()

if(PROJECT_IS_TOP_LEVEL)
    include(cmake/deb.cmake)
endif()
