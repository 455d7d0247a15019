pkg_check_modules(ISAL REQUIRED libisal)
find_package(BZip2 REQUIRED)
# Debian's NIFTIConfig.cmake refers to files that it does not install.
find_path(NIFTI_INCLUDE_DIR nifti2_io.h PATH_SUFFIXES nifti REQUIRED)
find_library(NIFTI_LIBRARY nifti2 REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
target_sources(volfilter PRIVATE ${sources})
target_include_directories(volfilter SYSTEM PRIVATE ${NIFTI_INCLUDE_DIR} ${BZIP2_INCLUDE_DIRS} ${ISAL_INCLUDE_DIRS})
target_link_libraries(volfilter PRIVATE ${NIFTI_LIBRARY} ${BZIP2_LIBRARIES} ${ISAL_LINK_LIBRARIES})
