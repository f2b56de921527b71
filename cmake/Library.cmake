# librunnel, shared and static, and runnel_internal: the same code with its internal symbols still visible,
# for the command and the tests.
file(GLOB_RECURSE library_sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/src/*.c)
list(FILTER library_sources EXCLUDE REGEX "/src/view/server/[^/]+$") # See Viewer.cmake.

# tables.inc holds a line TABLE(NAME) for each src/analysis/tables/NAME.c.
set(table_lines "")
foreach(source ${library_sources})
    if(source MATCHES "/src/analysis/tables/([^/]+)\\.c$")
        string(APPEND table_lines "TABLE(${CMAKE_MATCH_1})\n")
    endif()
endforeach()
file(CONFIGURE OUTPUT generated/tables.inc CONTENT "${table_lines}")

add_library(runnel_objects OBJECT ${library_sources})
target_include_directories(runnel_objects PRIVATE ${PROJECT_BINARY_DIR}/generated)
add_library(runnel_internal STATIC $<TARGET_OBJECTS:runnel_objects>)
foreach(target runnel_objects runnel_internal)
    target_include_directories(${target} PUBLIC include src)
    target_include_directories(${target} SYSTEM PUBLIC ${runnel_system_includes})
    target_compile_definitions(${target} PUBLIC ${runnel_definitions})
    target_link_libraries(${target} PUBLIC ${runnel_libraries})
endforeach()

set(version_script ${PROJECT_SOURCE_DIR}/cmake/runnel.map)
add_library(runnel_shared SHARED $<TARGET_OBJECTS:runnel_objects>)
target_link_options(runnel_shared PRIVATE -Wl,--version-script=${version_script})
if(NOT RUNNEL_SANITIZE)
    target_link_options(runnel_shared PRIVATE -Wl,--no-undefined)
endif()
set_target_properties(runnel_shared PROPERTIES
    VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR} LINK_DEPENDS ${version_script})

# A static library of one object whose internal symbols are local, so that they cannot clash with a program's own.
# `input` is an object library.
function(runnel_add_sealed_library name input)
    set(object ${PROJECT_BINARY_DIR}/${name}_sealed.o)
    add_custom_command(OUTPUT ${object}
        COMMAND ${CMAKE_LINKER} -r -o ${object} $<TARGET_OBJECTS:${input}>
        COMMAND ${CMAKE_OBJCOPY} --localize-hidden --wildcard "--globalize-symbol=__x86.get_pc_thunk.*" ${object}
        DEPENDS ${input} $<TARGET_OBJECTS:${input}> COMMAND_EXPAND_LISTS VERBATIM)
    add_library(${name} STATIC ${object})
endfunction()
runnel_add_sealed_library(runnel_static runnel_objects)

foreach(target runnel_shared runnel_static)
    set_target_properties(${target} PROPERTIES OUTPUT_NAME runnel LINKER_LANGUAGE C)
    target_include_directories(${target} PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
endforeach()
target_link_libraries(runnel_shared PRIVATE ${runnel_libraries})
target_link_libraries(runnel_static INTERFACE
    "$<BUILD_INTERFACE:${runnel_libraries}>" "$<INSTALL_INTERFACE:${runnel_link_flags}>")

# Another project uses the same names whether it installs this one or builds it in.
set_target_properties(runnel_shared PROPERTIES EXPORT_NAME runnel)
set_target_properties(runnel_static PROPERTIES EXPORT_NAME static)
add_library(runnel::runnel ALIAS runnel_shared)
add_library(runnel::static ALIAS runnel_static)
