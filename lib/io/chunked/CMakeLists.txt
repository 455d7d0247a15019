file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
list(FILTER sources EXCLUDE REGEX "/dicom/jpeg\\.cpp$")
target_sources(volfilter PRIVATE ${sources})

find_package(nlohmann_json REQUIRED)
# libtiff 4.5 brought error handlers that belong to one handle.
pkg_check_modules(chunked_codecs REQUIRED IMPORTED_TARGET GLOBAL
    libtiff-4>=4.5 pugixml blosc libzstd libdeflate libisal libpng libopenjp2 charls)
target_link_libraries(volfilter PRIVATE PkgConfig::chunked_codecs nlohmann_json::nlohmann_json)

# Of GDCM, only the JPEG libraries: the rest adds some 30 ms to every start.
find_path(VOLFILTER_GDCM_INCLUDE gdcmjpeg/8/jpeglib.h PATH_SUFFIXES gdcm-3.2 gdcm-3.1 gdcm-3.0 REQUIRED)
foreach(bits 8 12 16)
    find_library(VOLFILTER_GDCM_JPEG${bits} gdcmjpeg${bits} REQUIRED)
    add_library(volfilter_jpeg${bits} OBJECT dicom/jpeg.cpp)
    volfilter_internal_target(volfilter_jpeg${bits})
    target_include_directories(volfilter_jpeg${bits} PRIVATE ${PROJECT_SOURCE_DIR}/include)
    target_include_directories(volfilter_jpeg${bits} SYSTEM PRIVATE ${VOLFILTER_GDCM_INCLUDE}/gdcmjpeg/${bits})
    target_compile_definitions(volfilter_jpeg${bits} PRIVATE VOLFILTER_DECODE_JPEG=decode_jpeg_${bits})
    target_sources(volfilter PRIVATE $<TARGET_OBJECTS:volfilter_jpeg${bits}>)
    target_link_libraries(volfilter PRIVATE ${VOLFILTER_GDCM_JPEG${bits}})
endforeach()
