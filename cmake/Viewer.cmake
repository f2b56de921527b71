# The viewer's server and its page. They are part of the command alone, so the library does not load libevent.
file(GLOB server_sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/src/view/server/*.c)

set(web ${PROJECT_SOURCE_DIR}/web)
file(GLOB_RECURSE web_files CONFIGURE_DEPENDS RELATIVE ${web} ${web}/*.html ${web}/*.css ${web}/*.js ${web}/*.svg)
list(FILTER web_files EXCLUDE REGEX "(^|/)(\\.|node_modules/)|\\.config\\.js$")
list(TRANSFORM web_files PREPEND ${web}/ OUTPUT_VARIABLE web_paths)
set(web_source ${PROJECT_BINARY_DIR}/generated/web_files.c)
set(embed_script ${PROJECT_SOURCE_DIR}/cmake/EmbedWeb.cmake)
add_custom_command(OUTPUT ${web_source}
    COMMAND ${CMAKE_COMMAND} -DWEB=${web} "-DFILES=${web_files}" -DOUTPUT=${web_source} -P ${embed_script}
    DEPENDS ${web_paths} ${embed_script} VERBATIM)
target_sources(runnel_command PRIVATE ${server_sources} ${web_source})

option(RUNNEL_WITH_EVENT "Use libevent if it is installed" ON)
find_path(RUNNEL_EVENT_INCLUDE event2/http.h)
find_library(RUNNEL_EVENT_LIBRARY event)
if(RUNNEL_WITH_EVENT AND RUNNEL_EVENT_INCLUDE AND RUNNEL_EVENT_LIBRARY)
    target_include_directories(runnel_command SYSTEM PRIVATE ${RUNNEL_EVENT_INCLUDE})
    target_link_libraries(runnel_command PRIVATE ${RUNNEL_EVENT_LIBRARY})
    target_compile_definitions(runnel_command PRIVATE RUNNEL_HAVE_EVENT=1)
else()
    target_compile_definitions(runnel_command PRIVATE RUNNEL_HAVE_EVENT=0)
    message(STATUS "runnel: building without libevent (Debian: libevent-dev)")
endif()
