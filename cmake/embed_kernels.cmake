# Script: writes OUTPUT, a C++ source that holds every .cl file under FOLDER.
file(GLOB_RECURSE files RELATIVE ${FOLDER} ${FOLDER}/*.cl)
set(source "// Generated from the kernels folder.\n#include \"device/programs/includes.hpp\"\n\n")
string(APPEND source "std::optional<std::string_view> volfilter::detail::embedded_file(std::string_view path) {\n")
foreach(name IN LISTS files)
    file(READ ${FOLDER}/${name} text)
    string(APPEND source "    if (path == \"${name}\") return R\"embedded(${text})embedded\";\n")
endforeach()
file(WRITE ${OUTPUT} "${source}    return std::nullopt;\n}\n")
