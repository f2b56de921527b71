# What `cmake --install` puts in place, and the .deb that `cpack` makes of it. The result can be moved.
include(CMakePackageConfigHelpers)
set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/runnel)

install(TARGETS runnel_shared runnel_static runnel_rt_shared runnel_rt_static
    EXPORT runnel INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY include/ TYPE INCLUDE)
install(FILES runtime/runnel_rt.h runtime/runnel_trace.h runtime/runnel_trace_sites.h TYPE INCLUDE)
install(TARGETS runnel_functions)
install(FILES LICENSE DESTINATION ${CMAKE_INSTALL_DOCDIR} RENAME copyright)
install(DIRECTORY docs/ TYPE DOC)
install(TARGETS runnel_command EXPORT runnel)
install(FILES packaging/completion.bash DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions RENAME runnel)
install(FILES packaging/completion.zsh DESTINATION ${CMAKE_INSTALL_DATADIR}/zsh/site-functions RENAME _runnel)

# The man pages are made from the command's own help, so it must be able to run.
if(NOT CMAKE_CROSSCOMPILING)
    add_custom_command(OUTPUT man1/runnel.1
        COMMAND ${PROJECT_SOURCE_DIR}/packaging/make-man-pages $<TARGET_FILE:runnel_command> man1
        DEPENDS runnel_command packaging/make-man-pages packaging/help-to-man.awk VERBATIM)
    add_custom_target(runnel_man_pages ALL DEPENDS man1/runnel.1)
    install(DIRECTORY ${PROJECT_BINARY_DIR}/man1 TYPE MAN)
endif()

install(EXPORT runnel DESTINATION ${package_folder} NAMESPACE runnel:: FILE runnelTargets.cmake)
write_basic_package_version_file(runnelConfigVersion.cmake COMPATIBILITY SameMajorVersion)
install(FILES packaging/runnelConfig.cmake ${PROJECT_BINARY_DIR}/runnelConfigVersion.cmake
    cmake/RunnelGenerateTracer.cmake DESTINATION ${package_folder})
install(DIRECTORY runtime/platforms DESTINATION ${package_folder})

file(RELATIVE_PATH libraries_to_headers ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
list(JOIN runnel_link_flags " " private_libraries)
foreach(name runnel runnel-rt)
    configure_file(packaging/${name}.pc.in ${name}.pc @ONLY)
    install(FILES ${PROJECT_BINARY_DIR}/${name}.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
endforeach()

if(is_top_level)
    set(CPACK_GENERATOR DEB)
    set(CPACK_STRIP_FILES ON)
    set(CPACK_PACKAGE_CONTACT "The runnel developers")
    set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
    set(CPACK_DEBIAN_PACKAGE_SECTION devel)
    set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
    set(CPACK_DEBIAN_PACKAGE_DESCRIPTION
        "The runnel command and its C library read, check, convert and write CTF traces.")
    set(loaded_files "")
    foreach(name ${runnel_loaded_libraries})
        string(APPEND loaded_files " \"${RUNNEL_${name}_LIBRARY}\"")
    endforeach()
    set(CPACK_PROJECT_CONFIG_FILE ${PROJECT_BINARY_DIR}/DebianDepends.cmake)
    configure_file(packaging/DebianDepends.cmake.in ${CPACK_PROJECT_CONFIG_FILE} @ONLY)
    set(CPACK_PRE_BUILD_SCRIPTS ${PROJECT_SOURCE_DIR}/packaging/DebianLayout.cmake)
    include(CPack)
endif()
