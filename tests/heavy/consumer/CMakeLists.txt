# Someone else's project, which uses runnel installed or, if RUNNEL_URL is set, from git.
cmake_minimum_required(VERSION 3.20)
project(consumer C)

if(RUNNEL_URL)
    include(FetchContent)
    FetchContent_Declare(runnel GIT_REPOSITORY ${RUNNEL_URL} GIT_TAG main)
    FetchContent_MakeAvailable(runnel)
else()
    find_package(runnel 1.0 REQUIRED)
endif()

add_executable(sum_shared sum.c)
target_link_libraries(sum_shared PRIVATE runnel::runnel)
add_executable(sum_static sum.c)
target_link_libraries(sum_static PRIVATE runnel::static)

runnel_generate_tracer(tracer CONFIG firmware.yaml METADATA_DIR trace PLATFORMS posix)
add_executable(firmware firmware.c)
target_link_libraries(firmware PRIVATE tracer)
