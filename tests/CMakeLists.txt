# Tests are found by their file names; docs/contributing.md lists the kinds.

# With RUNNEL_NO_SKIPS, the test fails if its output matches `pattern`.
function(runnel_watch_skips name pattern)
    if(RUNNEL_NO_SKIPS)
        set_property(TEST ${name} APPEND PROPERTY FAIL_REGULAR_EXPRESSION ${pattern})
    endif()
endfunction()

# A test whose source speaks of threads gets the label `threads`, and its programs join threaded_tests.
add_custom_target(threaded_tests)
function(runnel_label_threads name source)
    file(STRINGS ${source} lines LIMIT_COUNT 1
        REGEX "pthread_create|pool\\.h|[.>](jobs|threads) = [^1]|assert_same_events|\"(-j|--jobs)[\"=2-9]")
    if(lines)
        set_property(TEST ${name} APPEND PROPERTY LABELS threads)
        add_dependencies(threaded_tests ${ARGN})
    endif()
endfunction()

# Every tests/FOLDER/NAME_test.c is a cmocka program, and the test FOLDER/NAME. Each links all of support/.
# The target FOLDER_tests builds those of one folder.
find_library(CMOCKA_LIBRARY cmocka REQUIRED)

file(GLOB support_sources CONFIGURE_DEPENDS support/*.c)
add_library(test_support STATIC ${support_sources})
target_include_directories(test_support PUBLIC .)
target_link_libraries(test_support PUBLIC runnel_internal ${CMOCKA_LIBRARY})
foreach(allocator malloc calloc realloc arena_alloc arena_copy arena_strdup arena_append)
    target_link_options(test_support PUBLIC -Wl,--wrap=${allocator},--undefined=__wrap_${allocator})
endforeach()

file(GLOB_RECURSE test_sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *_test.c)
foreach(source ${test_sources})
    string(REGEX REPLACE "_test\\.c$" "" name ${source})
    string(REPLACE "/" "_" target test_${name})
    add_executable(${target} ${source})
    target_link_libraries(${target} PRIVATE test_support)
    add_test(NAME ${name} COMMAND ${target})
    runnel_watch_skips(${name} "\\[  SKIPPED \\]")
    runnel_label_threads(${name} ${source} ${target})
    string(REGEX REPLACE "/.*" "" folder ${name})
    if(NOT TARGET ${folder}_tests)
        add_custom_target(${folder}_tests)
    endif()
    add_dependencies(${folder}_tests ${target})
endforeach()
target_compile_definitions(test_analysis_checkpoints PRIVATE STORED_FOLDER="${CMAKE_CURRENT_SOURCE_DIR}/stored")
target_compile_definitions(test_input_rings PRIVATE STORED_FOLDER="${CMAKE_CURRENT_SOURCE_DIR}/stored")
target_compile_definitions(test_input_perf PRIVATE SEEDS_FOLDER="${CMAKE_CURRENT_SOURCE_DIR}/fuzz/seeds")

# Every fuzz/NAME_fuzz.c is the program BUILD/tests/fuzz_NAME. The test fuzz/NAME gives it each of its seeds
# and, with libFuzzer, a few seconds of mutations from a fixed random seed.
file(GLOB fuzz_sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} fuzz/*_fuzz.c)
foreach(source ${fuzz_sources})
    string(REGEX REPLACE "^fuzz/(.*)_fuzz\\.c$" "\\1" name ${source})
    add_executable(fuzz_${name} ${source})
    target_include_directories(fuzz_${name} PRIVATE .)
    target_link_libraries(fuzz_${name} PRIVATE runnel_internal)
    if(RUNNEL_FUZZ)
        target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer)
        set(found ${CMAKE_CURRENT_BINARY_DIR}/found/${name})
        file(MAKE_DIRECTORY ${found})
        set(arguments -seed=1 -runs=20000 -max_total_time=2 -timeout=60 -verbosity=0 -artifact_prefix=${found}-
            ${found} ${CMAKE_CURRENT_SOURCE_DIR}/fuzz/seeds/${name})
    else()
        target_sources(fuzz_${name} PRIVATE fuzz/replay.c)
        file(GLOB arguments CONFIGURE_DEPENDS fuzz/seeds/${name}/*)
    endif()
    add_test(NAME fuzz/${name} COMMAND fuzz_${name} ${arguments})
endforeach()

# Every system/NAME_test.py and heavy/NAME_test.py is a unittest module, labelled with its folder.
# The system's own Python comes first, as only it sees the distribution's modules.
find_program(RUNNEL_TEST_PYTHON python3 HINTS /usr/bin REQUIRED)
set(RUNNEL_PLAIN_BUILD ${PROJECT_BINARY_DIR} CACHE PATH "A build with no sanitizer, for the tests that need one")
file(GLOB scripts CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} system/*_test.py heavy/*_test.py)
foreach(script ${scripts})
    string(REGEX REPLACE "_test\\.py$" "" name ${script})
    get_filename_component(folder ${script} DIRECTORY)
    get_filename_component(module ${script} NAME_WE)
    add_test(NAME ${name} COMMAND ${RUNNEL_TEST_PYTHON} -B -m unittest -v ${module})
    set(environment
        RUNNEL=${PROJECT_BINARY_DIR}/runnel RUNNEL_BUILD=${PROJECT_BINARY_DIR}
        RUNNEL_SANITIZE=${RUNNEL_SANITIZE} RUNNEL_CC=${CMAKE_C_COMPILER} RUNNEL_PLAIN_BUILD=${RUNNEL_PLAIN_BUILD}
        XDG_CACHE_HOME=${CMAKE_CURRENT_BINARY_DIR}/cache
        PYTHONPATH=${CMAKE_CURRENT_SOURCE_DIR}/${folder}:${CMAKE_CURRENT_SOURCE_DIR}/support)
    set_tests_properties(${name} PROPERTIES
        LABELS ${folder} ENVIRONMENT "${environment}" FAIL_REGULAR_EXPRESSION "Ran 0 tests")
    runnel_watch_skips(${name} "OK \\(.*skipped=")
    if(folder STREQUAL "system")
        runnel_label_threads(${name} ${script} ${runnel_programs})
        set_tests_properties(${name} PROPERTIES COST 10)
    else()
        # The slowest start first, so that no core idles at the end.
        set_tests_properties(${name} PROPERTIES COST 100)
    endif()
endforeach()
