# The system's libraries. Only yajl is linked. src/base/library.c loads each of the others when its feature is first
# used. Each of those can be switched off, and its feature then fails with a message.
find_package(Threads REQUIRED)
find_path(RUNNEL_YAJL_INCLUDE yajl/yajl_parse.h)
find_library(RUNNEL_YAJL_LIBRARY yajl)
if(NOT RUNNEL_YAJL_INCLUDE OR NOT RUNNEL_YAJL_LIBRARY)
    message(FATAL_ERROR "runnel needs yajl 2 (Debian: libyajl-dev)")
endif()

set(runnel_libraries Threads::Threads m ${RUNNEL_YAJL_LIBRARY} ${CMAKE_DL_LIBS})
# The same libraries, for those who link an installed librunnel.a.
set(runnel_link_flags -pthread -lm -lyajl -l${CMAKE_DL_LIBS})
set(runnel_definitions RUNNEL_VERSION_TEXT="${PROJECT_VERSION}")
set(runnel_system_includes ${RUNNEL_YAJL_INCLUDE})
set(runnel_loaded_libraries "") # Their names, such as ZLIB.
set(library_lines "")

# Looks for one library, and sets runnel_has_<name> to 1 or 0.
macro(runnel_find name header library package)
    option(RUNNEL_WITH_${name} "Use lib${library} if it is installed" ON)
    find_path(RUNNEL_${name}_INCLUDE ${header})
    find_library(RUNNEL_${name}_LIBRARY ${CMAKE_SHARED_LIBRARY_PREFIX}${library}${CMAKE_SHARED_LIBRARY_SUFFIX})
    if(RUNNEL_WITH_${name} AND RUNNEL_${name}_INCLUDE AND RUNNEL_${name}_LIBRARY)
        execute_process(COMMAND ${CMAKE_OBJDUMP} -p ${RUNNEL_${name}_LIBRARY}
            OUTPUT_VARIABLE headers COMMAND_ERROR_IS_FATAL ANY)
        if(NOT headers MATCHES "SONAME +([^ \n]+)")
            message(FATAL_ERROR "${RUNNEL_${name}_LIBRARY} has no soname; -DRUNNEL_WITH_${name}=OFF builds without it")
        endif()
        set(in_wheel NULL)
        if(SKBUILD)
            set(in_wheel "\"librunnel-${library}.so\"") # See Python.cmake.
            set(runnel_stem_${name} runnel-${library})
        endif()
        string(APPEND library_lines "[LIBRARY_${name}] = { \"${CMAKE_MATCH_1}\", ${in_wheel} },\n")
        list(APPEND runnel_loaded_libraries ${name})
        list(APPEND runnel_system_includes ${RUNNEL_${name}_INCLUDE})
        set(runnel_has_${name} 1)
    else()
        set(runnel_has_${name} 0)
        message(STATUS "runnel: building without lib${library} (Debian: ${package})")
    endif()
endmacro()

# The same, and defines RUNNEL_HAVE_<name> for all of the library's source.
macro(runnel_optional name)
    runnel_find(${name} ${ARGN})
    list(APPEND runnel_definitions RUNNEL_HAVE_${name}=${runnel_has_${name}})
endmacro()

runnel_optional(ZLIB zlib.h z zlib1g-dev)
runnel_optional(BZIP2 bzlib.h bz2 libbz2-dev)
runnel_optional(XZ lzma.h lzma liblzma-dev)
runnel_optional(ZSTD zstd.h zstd libzstd-dev)
runnel_optional(CRYPTO openssl/evp.h crypto libssl-dev)
runnel_optional(YAML yaml.h yaml libyaml-dev)
runnel_optional(SQLITE sqlite3.h sqlite3 libsqlite3-dev)
runnel_optional(DW elfutils/libdw.h dw libdw-dev)
runnel_optional(ARCHIVE archive.h archive libarchive-dev)
runnel_find(EVENT event2/http.h event libevent-dev) # For the command alone.
file(CONFIGURE OUTPUT generated/libraries.inc CONTENT "${library_lines}")

if(runnel_has_SQLITE)
    file(STRINGS ${RUNNEL_SQLITE_INCLUDE}/sqlite3.h sqlite_has_vtab_in REGEX "int sqlite3_vtab_in\\(")
    if(NOT sqlite_has_vtab_in)
        message(FATAL_ERROR "runnel needs SQLite 3.38 or later; -DRUNNEL_WITH_SQLITE=OFF builds without SQL")
    endif()
endif()
