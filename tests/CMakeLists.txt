# Every tests/FOLDER/NAME_test.c is a cmocka program, and the test FOLDER/NAME. Each links all of support/.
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
endforeach()
