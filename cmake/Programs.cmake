# Programs that see only the public API: examples/NAME.c and bench/programs/NAME.c become BUILD/examples/NAME and
# BUILD/bench/NAME.
function(runnel_programs folder prefix output library)
    file(GLOB sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/${folder}/*.c)
    foreach(source ${sources})
        get_filename_component(name ${source} NAME_WE)
        add_executable(${prefix}_${name} ${source})
        target_link_libraries(${prefix}_${name} PRIVATE ${library})
        set_target_properties(${prefix}_${name} PROPERTIES
            OUTPUT_NAME ${name} RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${output})
        list(APPEND runnel_programs ${prefix}_${name})
    endforeach()
    set(runnel_programs ${runnel_programs} PARENT_SCOPE)
endfunction()

# The targets of every program that a system test may run.
set(runnel_programs runnel_shared runnel_command)
runnel_programs(examples example examples runnel_shared)
runnel_programs(bench/programs bench bench runnel_shared)
