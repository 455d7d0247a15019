# Built through pip, which brings nanobind and says where a wheel's parts go. See pyproject.toml.
find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)
find_package(nanobind CONFIG REQUIRED)

# volfilter-cluster prints as the command does.
set(command ${PROJECT_SOURCE_DIR}/apps/volfilter)
nanobind_add_module(_core NB_SUPPRESS_WARNINGS native/arrays.cpp native/interpreter.cpp native/job.cpp native/module.cpp
                    native/plan.cpp native/volumes.cpp ${command}/console.cpp ${command}/reports.cpp)
target_include_directories(_core PRIVATE ${command})
volfilter_internal_target(_core)
target_link_options(_core PRIVATE LINKER:--exclude-libs,ALL)  # the process may hold another volfilter
if(VOLFILTER_IO)
    find_package(nlohmann_json REQUIRED)
    target_sources(_core PRIVATE native/files.cpp native/zarr.cpp)
    target_link_libraries(_core PRIVATE volfilter nlohmann_json::nlohmann_json)
    install(TARGETS volfilter_command DESTINATION ${SKBUILD_SCRIPTS_DIR})
    if(TARGET volfilter_itk_module)
        # The library is both in the Python module and in the command, which pip puts far apart.
        install(TARGETS volfilter_itk_module DESTINATION volfilter)
        install(TARGETS volfilter_itk_module DESTINATION ${SKBUILD_DATA_DIR}/${itk_module_folder})
    endif()
else()
    target_sources(_core PRIVATE native/no_files.cpp)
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

install(TARGETS _core DESTINATION volfilter)
install(FILES ${generated} DESTINATION volfilter)
