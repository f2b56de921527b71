# Each examples/NAME.c becomes BUILD/examples/NAME, and sees only the public API.
# `runnel_programs` lists the targets of every program that a system test may run.
set(runnel_programs runnel_shared runnel_command)
file(GLOB example_sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/examples/*.c)
foreach(source ${example_sources})
    get_filename_component(name ${source} NAME_WE)
    add_executable(example_${name} ${source})
    target_link_libraries(example_${name} PRIVATE runnel_shared)
    set_target_properties(example_${name} PROPERTIES
        OUTPUT_NAME ${name} RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/examples)
    list(APPEND runnel_programs example_${name})
endforeach()
