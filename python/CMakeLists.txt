# Built through pip, which brings nanobind and says where a wheel's parts go. See pyproject.toml.
find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module ${SKBUILD_SABI_COMPONENT})
find_package(nanobind CONFIG REQUIRED)

# volfilter-cluster prints as the command does.
set(command ${PROJECT_SOURCE_DIR}/apps/volfilter)
nanobind_add_module(_core STABLE_ABI NB_SUPPRESS_WARNINGS native/arrays.cpp native/interpreter.cpp native/job.cpp
                    native/module.cpp native/plan.cpp native/volumes.cpp)
target_include_directories(_core PRIVATE ${command})
volfilter_internal_target(_core)
target_link_options(_core PRIVATE LINKER:--exclude-libs,ALL)  # the process may hold another volfilter
if(VOLFILTER_IO)
    find_package(nlohmann_json REQUIRED)
    target_sources(_core PRIVATE native/files.cpp native/zarr.cpp)

    # The module holds the command too, and the program that is installed only calls it.
    get_target_property(nanobind _core LINK_LIBRARIES)
    list(FILTER nanobind INCLUDE REGEX "^nanobind")
    target_compile_options(${nanobind} PUBLIC "SHELL:-include \"${CMAKE_CURRENT_SOURCE_DIR}/native/weak_python.inc\"")
    target_link_libraries(_core PRIVATE volfilter_command_code nlohmann_json::nlohmann_json)
    add_executable(volfilter_python_command command.c)
    volfilter_warnings(volfilter_python_command)
    target_compile_definitions(volfilter_python_command PRIVATE VOLFILTER_MODULE="$<TARGET_FILE_NAME:_core>")
    target_link_libraries(volfilter_python_command PRIVATE ${CMAKE_DL_LIBS})
    set_target_properties(volfilter_python_command PROPERTIES
        OUTPUT_NAME volfilter RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/bin)
    set_target_properties(volfilter_command PROPERTIES EXCLUDE_FROM_ALL ON)
    install(TARGETS volfilter_python_command DESTINATION ${SKBUILD_SCRIPTS_DIR})
    if(TARGET volfilter_itk_module)
        install(TARGETS volfilter_itk_module DESTINATION volfilter)
    endif()
else()
    target_sources(_core PRIVATE native/no_files.cpp ${command}/console.cpp ${command}/reports.cpp)
    target_link_libraries(_core PRIVATE volfilter_compute)
endif()

file(GLOB modules CONFIGURE_DEPENDS volfilter/*.py)
set(generated _steps.py _lazysteps.py __init__.pyi)
list(TRANSFORM generated PREPEND ${CMAKE_CURRENT_BINARY_DIR}/)
add_custom_command(
    OUTPUT ${generated}
    COMMAND Python::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/generate.py $<TARGET_FILE_DIR:_core>
    DEPENDS _core generate.py ${modules}
    COMMENT "Writing a Python function for each step")
add_custom_target(volfilter_python_steps ALL DEPENDS ${generated})

install(TARGETS _core volfilter_compile DESTINATION volfilter)
install(FILES ${generated} DESTINATION volfilter)
