# find_package(runnel) gives the libraries runnel::runnel (shared) and runnel::static, the tracing runtime
# runnel::rt and runnel::rt_static, the program runnel::command, and the function runnel_generate_tracer().
include(${CMAKE_CURRENT_LIST_DIR}/runnelTargets.cmake)
include(${CMAKE_CURRENT_LIST_DIR}/RunnelGenerateTracer.cmake)
if(NOT RUNNEL_EXECUTABLE AND NOT CMAKE_CROSSCOMPILING)
    get_target_property(RUNNEL_EXECUTABLE runnel::command LOCATION)
endif()
