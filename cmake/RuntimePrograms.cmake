# Programs with a tracer for librunnel-rt: the example, and the one that the tests of recording run.
if(NOT "RUNNEL_HAVE_YAML=1" IN_LIST runnel_definitions)
    return()
endif()

add_subdirectory(examples/recording)

set(traced_folder ${PROJECT_SOURCE_DIR}/tests/runtime/traced)
runnel_generate_tracer(traced_tracer CONFIG ${traced_folder}/tracer.yaml PREFIX app_ RUNTIME)
add_executable(traced ${traced_folder}/traced.c)
target_link_libraries(traced PRIVATE traced_tracer Threads::Threads)
set_target_properties(traced PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)

list(APPEND runnel_programs jobs traced runnel_rt_static)
