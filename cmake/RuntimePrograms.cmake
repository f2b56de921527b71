# Programs that link librunnel-rt: the examples, and those that the tests of recording run.
set(macros_folder ${PROJECT_SOURCE_DIR}/tests/runtime/macros)
set(traced_folder ${PROJECT_SOURCE_DIR}/tests/runtime/traced)

add_executable(primes examples/tracing/primes.c)
add_executable(hosting ${macros_folder}/hosting.c)
add_executable(macro_types ${macros_folder}/types.c)
add_executable(macro_forking ${macros_folder}/forking.c)
target_compile_options(macro_forking PRIVATE -finstrument-functions)
add_executable(traced_macros ${traced_folder}/traced.c)
target_include_directories(traced_macros PRIVATE ${macros_folder})
foreach(name first second)
    add_library(plugin_${name} MODULE ${macros_folder}/plugin.c)
    target_compile_definitions(plugin_${name} PRIVATE NAME=${name})
    target_compile_options(plugin_${name} PRIVATE -finstrument-functions)
endforeach()
set(macro_programs primes hosting macro_types macro_forking traced_macros plugin_first plugin_second)
foreach(target ${macro_programs})
    target_link_libraries(${target} PRIVATE runnel_rt_shared Threads::Threads ${CMAKE_DL_LIBS})
endforeach()
set_target_properties(${macro_programs} PROPERTIES
    RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
set_target_properties(primes PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/examples)
list(APPEND runnel_programs ${macro_programs} runnel_functions)

if(NOT "RUNNEL_HAVE_YAML=1" IN_LIST runnel_definitions)
    return()
endif()

add_subdirectory(examples/recording)

runnel_generate_tracer(traced_tracer CONFIG ${traced_folder}/tracer.yaml PREFIX app_ RUNTIME)
add_executable(traced ${traced_folder}/traced.c)
target_link_libraries(traced PRIVATE traced_tracer Threads::Threads)
set_target_properties(traced PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)

list(APPEND runnel_programs jobs traced runnel_rt_static)
