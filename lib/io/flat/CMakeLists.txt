pkg_check_modules(ISAL REQUIRED libisal)
find_package(BZip2 REQUIRED)
# Debian's NIFTIConfig.cmake refers to files that it does not install.
find_path(NIFTI_INCLUDE_DIR nifti2_io.h PATH_SUFFIXES nifti REQUIRED)
find_library(NIFTI_LIBRARY nifti2 REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
target_sources(volfilter PRIVATE ${sources})
target_include_directories(volfilter SYSTEM PRIVATE ${NIFTI_INCLUDE_DIR} ${BZIP2_INCLUDE_DIRS} ${ISAL_INCLUDE_DIRS})
target_link_libraries(volfilter PRIVATE ${NIFTI_LIBRARY} ${BZIP2_LIBRARIES} ${ISAL_LINK_LIBRARIES})

# Headers are parsed once per file, so their code is not worth the time that full optimisation takes.
list(FILTER sources EXCLUDE REGEX "/(bytes|decoder|deflater|flat_sink|flat_source|input)\\.cpp$")
set_source_files_properties(${sources} TARGET_DIRECTORY volfilter PROPERTIES COMPILE_OPTIONS -Og)
