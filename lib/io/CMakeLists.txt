file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp ${PROJECT_SOURCE_DIR}/lib/c/*.cpp)
list(FILTER sources EXCLUDE REGEX "/dicom/pixels/jpeg\\.cpp$")
add_library(volfilter STATIC ${sources})
target_link_libraries(volfilter PUBLIC volfilter_compute)

# libtiff 4.5 brought error handlers that belong to one handle.
# DCMTK parses DICOM. Its own module would link all 27 of its libraries, and it keeps its JPEG headers to itself,
# so JPEG comes from the three small libraries of GDCM.
# Debian's NIFTIConfig.cmake refers to files that it does not install.
volfilter_uses(volfilter
    MODULES libtiff-4>=4.5 pugixml blosc libzstd liblz4 liblzma libdeflate libisal libpng libopenjp2 charls
    LIBRARIES nifti2 bz2 dcmdata oflog ofstd gdcmjpeg8 gdcmjpeg12 gdcmjpeg16)
find_path(VOLFILTER_NIFTI_INCLUDE_DIR nifti2_io.h PATH_SUFFIXES nifti REQUIRED)
find_path(VOLFILTER_BZIP2_INCLUDE_DIR bzlib.h REQUIRED)
find_path(VOLFILTER_DCMTK_INCLUDE_DIR dcmtk/dcmdata/dcdatset.h REQUIRED)
find_path(VOLFILTER_GDCM_INCLUDE_DIR gdcmjpeg/8/jpeglib.h PATH_SUFFIXES gdcm-3.2 gdcm-3.1 gdcm-3.0 REQUIRED)
find_package(nlohmann_json REQUIRED)
target_include_directories(volfilter SYSTEM PRIVATE ${VOLFILTER_NIFTI_INCLUDE_DIR} ${VOLFILTER_BZIP2_INCLUDE_DIR}
                           ${VOLFILTER_DCMTK_INCLUDE_DIR})
target_link_libraries(volfilter PRIVATE $<BUILD_INTERFACE:nlohmann_json::nlohmann_json>)
volfilter_internal_target(volfilter)

add_subdirectory(dicom)
