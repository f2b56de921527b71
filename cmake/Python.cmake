# The Python package. For a wheel it is the install component `python`; for the tests, BUILD/python/runnel.
if(SKBUILD)
    find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module)
else()
    find_program(Python_EXECUTABLE python3 HINTS /usr/bin)
    find_package(Python 3.10 QUIET COMPONENTS Interpreter Development.Module)
endif()
if(NOT Python_FOUND OR CMAKE_CROSSCOMPILING AND NOT SKBUILD)
    message(STATUS "runnel: building without the Python package (Debian: python3-dev)")
    return()
endif()

file(GLOB python_sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/python/native/*.c)
add_library(runnel_python MODULE ${python_sources})
target_link_libraries(runnel_python PRIVATE runnel_static Python::Module)
# Another copy of the library in the process must neither see this one nor replace it.
target_link_options(runnel_python PRIVATE -Wl,--exclude-libs=ALL)
set_target_properties(runnel_python PROPERTIES
    OUTPUT_NAME _native PREFIX "" SUFFIX .abi3.so LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/python/runnel)

if(SKBUILD)
    install(TARGETS runnel_python LIBRARY DESTINATION runnel COMPONENT python)
    install(TARGETS runnel_command RUNTIME DESTINATION ${SKBUILD_SCRIPTS_DIR} COMPONENT python)

    # What `record --functions` preloads. Only the data folder is at a known path from the scripts folder. A wheel
    # cannot hold links, so librunnel-rt's file takes the name that is looked for.
    set_target_properties(runnel_rt_shared PROPERTIES VERSION ${PROJECT_VERSION_MAJOR})
    install(TARGETS runnel_functions runnel_rt_shared
        LIBRARY DESTINATION ${SKBUILD_DATA_DIR}/lib/runnel COMPONENT python NAMELINK_SKIP)
    add_dependencies(runnel_command runnel_functions)

    # auditwheel bundles only what is linked. So each library that is loaded on first use gets an empty one that links
    # it, in the folder that auditwheel puts on the search path. Loading that one then loads the bundled copy.
    file(CONFIGURE OUTPUT generated/empty.c CONTENT "typedef int empty;\n")
    foreach(name ${runnel_loaded_libraries})
        set(target ${runnel_stem_${name}})
        add_library(${target} MODULE ${PROJECT_BINARY_DIR}/generated/empty.c)
        target_link_options(${target} PRIVATE -Wl,--no-as-needed)
        target_link_libraries(${target} PRIVATE ${RUNNEL_${name}_LIBRARY})
        add_dependencies(runnel_python ${target})
        install(TARGETS ${target} LIBRARY DESTINATION runnel.libs COMPONENT python)
    endforeach()
else()
    file(GLOB modules CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/python/runnel/*.py)
    file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/python/runnel)
    foreach(module ${modules})
        file(CREATE_LINK ${PROJECT_SOURCE_DIR}/${module} ${PROJECT_BINARY_DIR}/${module} SYMBOLIC)
    endforeach()
endif()
