file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
target_sources(volfilter PRIVATE ${sources})

find_package(nlohmann_json REQUIRED)
# libtiff 4.5 brought error handlers that belong to one handle.
pkg_check_modules(chunked_codecs REQUIRED IMPORTED_TARGET GLOBAL
    libtiff-4>=4.5 pugixml blosc libzstd libdeflate libisal libpng)
target_link_libraries(volfilter PRIVATE PkgConfig::chunked_codecs nlohmann_json::nlohmann_json)

# Headers are read once; optimising their parsers would cost the build more than it saves any run.
set_source_files_properties(zarr/metadata.cpp zarr/node.cpp TARGET_DIRECTORY volfilter PROPERTIES COMPILE_OPTIONS -O0)
