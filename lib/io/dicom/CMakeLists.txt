# One source serves each of GDCM's three JPEG libraries, whose headers exclude each other.
foreach(bits 8 12 16)
    add_library(volfilter_jpeg${bits} OBJECT pixels/jpeg.cpp)
    volfilter_internal_target(volfilter_jpeg${bits})
    target_include_directories(volfilter_jpeg${bits} PRIVATE ${PROJECT_SOURCE_DIR}/include)
    target_include_directories(volfilter_jpeg${bits} SYSTEM PRIVATE ${VOLFILTER_GDCM_INCLUDE_DIR}/gdcmjpeg/${bits})
    target_compile_definitions(volfilter_jpeg${bits} PRIVATE VOLFILTER_DECODE_JPEG=decode_jpeg_${bits})
    target_sources(volfilter PRIVATE $<TARGET_OBJECTS:volfilter_jpeg${bits}>)
endforeach()
