cmake_minimum_required(VERSION 3.20)
project(jobs LANGUAGES C)

if(NOT TARGET runnel::rt)
    find_package(runnel REQUIRED)
endif()
find_package(Threads REQUIRED)

runnel_generate_tracer(jobs_tracer CONFIG tracer.yaml PREFIX jobs_ RUNTIME)
add_executable(jobs main.c)
target_link_libraries(jobs PRIVATE jobs_tracer Threads::Threads)
