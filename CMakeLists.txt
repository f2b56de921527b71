cmake_minimum_required(VERSION 3.20)
project(runnel VERSION 1.0.0 LANGUAGES C DESCRIPTION "A toolkit for the Common Trace Format")

if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES AND CMAKE_SOURCE_DIR STREQUAL PROJECT_SOURCE_DIR)
    set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()

option(RUNNEL_TESTS "Build the tests, the examples and the benchmark's programs" OFF)
option(RUNNEL_WERROR "Treat warnings as errors" OFF)
set(RUNNEL_SANITIZE "" CACHE STRING "What to pass to -fsanitize=, such as address,undefined")

include(GNUInstallDirs)
include(cmake/Flags.cmake)
include(cmake/Dependencies.cmake)
include(cmake/Library.cmake)

file(GLOB cli_sources CONFIGURE_DEPENDS cli/*.c)
if(cli_sources)
    add_executable(runnel_command ${cli_sources})
    target_link_libraries(runnel_command PRIVATE runnel_internal)
    set_target_properties(runnel_command PROPERTIES OUTPUT_NAME runnel)
endif()

if(RUNNEL_TESTS)
    enable_testing()
    add_subdirectory(tests)
endif()
