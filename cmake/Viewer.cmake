# The viewer's server and its page. They are part of the command alone.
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

target_compile_definitions(runnel_command PRIVATE RUNNEL_HAVE_EVENT=${runnel_has_EVENT})
