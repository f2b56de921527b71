# runnel_generate_tracer(<target> CONFIG <file>
#     [PREFIX <prefix>]          as --prefix
#     [FILE_NAME <name>]         the file name prefix, if the configuration sets one
#     [TO ctf1|ctf2]             the metadata's language
#     [RUNTIME]                  as --runtime; links librunnel-rt, and writes no metadata
#     [METADATA_DIR <folder>]    where the metadata goes; by default with the sources
#     [INCLUDE_DIRS <folder>...] as --include-dir
#     [DEPENDS <file>...]        files that the configuration includes
#     [PLATFORMS posix|ring|sink ...])
#
# Adds a static library with the generated tracer and the chosen platforms. Its property RUNNEL_METADATA is the
# path of the metadata. Set RUNNEL_EXECUTABLE if the build machine's runnel is not on the PATH.
include_guard(GLOBAL)

function(runnel_generate_tracer target)
    cmake_parse_arguments(PARSE_ARGV 1 arg "RUNTIME" "CONFIG;PREFIX;FILE_NAME;TO;METADATA_DIR"
        "INCLUDE_DIRS;DEPENDS;PLATFORMS")
    if(NOT arg_CONFIG OR arg_UNPARSED_ARGUMENTS)
        message(FATAL_ERROR "runnel_generate_tracer: expected CONFIG <file>, found \"${ARGN}\"")
    endif()
    if(NOT RUNNEL_EXECUTABLE AND TARGET runnel_command AND (NOT CMAKE_CROSSCOMPILING OR CMAKE_CROSSCOMPILING_EMULATOR))
        set(RUNNEL_EXECUTABLE runnel_command)
    else()
        find_program(RUNNEL_EXECUTABLE runnel REQUIRED NO_CMAKE_FIND_ROOT_PATH)
    endif()

    get_filename_component(config ${arg_CONFIG} ABSOLUTE)
    set(out ${CMAKE_CURRENT_BINARY_DIR}/${target}_generated)
    set(metadata_dir ${out})
    set(name barectf)
    set(options "")
    if(arg_METADATA_DIR)
        get_filename_component(metadata_dir ${arg_METADATA_DIR} ABSOLUTE BASE_DIR ${CMAKE_CURRENT_BINARY_DIR})
    endif()
    if(arg_PREFIX)
        string(REGEX REPLACE "_+$" "" name ${arg_PREFIX})
        list(APPEND options --prefix=${arg_PREFIX})
    elseif(arg_FILE_NAME)
        set(name ${arg_FILE_NAME})
    endif()
    if(arg_TO)
        list(APPEND options --to=${arg_TO})
    endif()
    set(metadata ${metadata_dir}/metadata)
    if(arg_RUNTIME)
        list(APPEND options --runtime)
        set(metadata "")
    endif()
    foreach(folder IN LISTS arg_INCLUDE_DIRS)
        list(APPEND options --include-dir=${folder})
    endforeach()

    set(sources ${out}/${name}.c ${out}/${name}.h ${out}/${name}-bitfield.h)
    # The outputs belong to the build, even if the last run has left its data beside the metadata.
    add_custom_command(OUTPUT ${sources} ${metadata}
        COMMAND ${CMAKE_COMMAND} -E make_directory ${out} ${metadata_dir}
        COMMAND ${RUNNEL_EXECUTABLE} gen --code-dir=${out} --headers-dir=${out} --metadata-dir=${metadata_dir}
            --force ${options} ${config}
        DEPENDS ${config} ${arg_DEPENDS} ${RUNNEL_EXECUTABLE}
        WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}
        COMMENT "Generating the tracer ${target}" VERBATIM)
    add_library(${target} STATIC ${sources})
    target_include_directories(${target} PUBLIC ${out})
    set_target_properties(${target} PROPERTIES RUNNEL_METADATA "${metadata}")
    if(arg_RUNTIME)
        target_link_libraries(${target} PUBLIC runnel::rt)
    endif()

    # The platforms are beside this file once it is installed.
    set(platforms ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/platforms)
    if(NOT EXISTS ${platforms})
        set(platforms ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/../runtime/platforms)
    endif()
    foreach(platform IN LISTS arg_PLATFORMS)
        if(NOT platform MATCHES "^(posix|ring|sink)$")
            message(FATAL_ERROR "runnel_generate_tracer: no platform \"${platform}\"; expected posix, ring or sink")
        endif()
        target_sources(${target} PRIVATE ${platforms}/runnel_${platform}.c)
        target_include_directories(${target} PUBLIC ${platforms})
    endforeach()
endfunction()
