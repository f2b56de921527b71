# Builds for the Cortex-M3 with --toolchain cortex-m3.cmake, and otherwise for this machine.
cmake_minimum_required(VERSION 3.20)
project(firmware LANGUAGES C)

# With an installed runnel, find_package(runnel) gives the same function.
include(${CMAKE_CURRENT_SOURCE_DIR}/../../cmake/RunnelGenerateTracer.cmake)

add_executable(firmware main.c)
if(CMAKE_SYSTEM_NAME STREQUAL "Generic")
    set(platforms sink)
    target_sources(firmware PRIVATE board_mps2.c)
    target_link_options(firmware PRIVATE -T ${CMAKE_CURRENT_SOURCE_DIR}/link.ld)
else()
    set(platforms sink posix)
    target_sources(firmware PRIVATE board_posix.c)
endif()

runnel_generate_tracer(firmware_tracer CONFIG tracer.yaml METADATA_DIR trace PLATFORMS ${platforms})
target_compile_definitions(firmware_tracer PUBLIC BARECTF_CONFIG_HEADER="board.h")
target_include_directories(firmware_tracer PUBLIC .)
target_link_libraries(firmware PRIVATE firmware_tracer)
