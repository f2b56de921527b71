# librunnel-rt, shared and static: what a traced program links. The parts that read ring files also go into
# librunnel, for `record` and `recover`.
set(runtime_folder ${PROJECT_SOURCE_DIR}/runtime)
file(GLOB runtime_sources CONFIGURE_DEPENDS ${runtime_folder}/rt/*.c)
find_package(Threads REQUIRED)

set(collecting_sources ${runtime_sources})
list(FILTER collecting_sources EXCLUDE REGEX "/(classes|control|event|prune|ring|sites|threads)\\.c$")
target_sources(runnel_objects PRIVATE ${collecting_sources})
foreach(target runnel_objects runnel_internal)
    target_include_directories(${target} PUBLIC ${runtime_folder})
endforeach()

if(SKBUILD)
    set(command_to_libraries ../lib/runnel) # See Python.cmake.
else()
    file(RELATIVE_PATH command_to_libraries ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
endif()
set_source_files_properties(src/record/preload.c PROPERTIES
    COMPILE_DEFINITIONS RUNNEL_COMMAND_TO_LIBRARIES="${command_to_libraries}")

add_library(runnel_rt_objects OBJECT ${runtime_sources})
target_include_directories(runnel_rt_objects PRIVATE ${runtime_folder} ${PROJECT_SOURCE_DIR}/include)

# It is never unloaded, since threads run its code when they exit. Binding at once keeps the dynamic linker
# out of signal handlers.
add_library(runnel_rt_shared SHARED $<TARGET_OBJECTS:runnel_rt_objects>)
target_link_options(runnel_rt_shared PRIVATE -Wl,--version-script=${version_script},-z,nodelete,-z,now)
set_target_properties(runnel_rt_shared PROPERTIES EXPORT_NAME rt
    VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR} LINK_DEPENDS ${version_script})
add_library(runnel::rt ALIAS runnel_rt_shared)

runnel_add_sealed_library(runnel_rt_static runnel_rt_objects)
set_target_properties(runnel_rt_static PROPERTIES EXPORT_NAME rt_static)
add_library(runnel::rt_static ALIAS runnel_rt_static)

foreach(target runnel_rt_shared runnel_rt_static)
    set_target_properties(${target} PROPERTIES OUTPUT_NAME runnel-rt LINKER_LANGUAGE C)
    target_include_directories(${target} PUBLIC
        $<BUILD_INTERFACE:${runtime_folder}> $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
    target_link_libraries(${target} PRIVATE ${CMAKE_THREAD_LIBS_INIT})
endforeach()

# What `runnel record --functions` preloads. It finds librunnel-rt beside itself.
add_library(runnel_functions SHARED ${runtime_folder}/functions/functions.c)
target_link_libraries(runnel_functions PRIVATE runnel_rt_shared ${CMAKE_DL_LIBS} ${CMAKE_THREAD_LIBS_INIT})
target_link_options(runnel_functions PRIVATE -Wl,-z,nodelete,-z,now)
set_target_properties(runnel_functions PROPERTIES OUTPUT_NAME runnel-functions INSTALL_RPATH $ORIGIN)
