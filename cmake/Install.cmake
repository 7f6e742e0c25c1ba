include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

install(TARGETS petrecon_library EXPORT petrecon INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY library/include/petrecon TYPE INCLUDE)

# The stand-in for parallelproj has folders of its own, so that it never displaces the real one.
set(compat_include ${CMAKE_INSTALL_INCLUDEDIR}/petrecon/compat)
set_target_properties(petrecon_parallelproj_cuda PROPERTIES INSTALL_RPATH "$ORIGIN/..")
install(TARGETS petrecon_parallelproj_cuda EXPORT petrecon
  LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR}/petrecon INCLUDES DESTINATION ${compat_include})
install(DIRECTORY library/parallelproj/include/ DESTINATION ${compat_include})

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/petrecon)
write_basic_package_version_file(petreconConfigVersion.cmake COMPATIBILITY SameMajorVersion)
install(EXPORT petrecon NAMESPACE petrecon:: FILE petreconConfig.cmake DESTINATION ${package_folder})
install(FILES ${PROJECT_BINARY_DIR}/petreconConfigVersion.cmake DESTINATION ${package_folder})
install(FILES LICENSE TYPE DOC RENAME copyright)

if(PETRECON_BUILD_APP)
  install(TARGETS petrecon)
  # The program holds its scanners and templates itself; these copies are to read and to start from.
  install(DIRECTORY configs DESTINATION ${CMAKE_INSTALL_DATADIR}/petrecon)
  install(DIRECTORY docs TYPE DOC)
  install(FILES CHANGELOG.md TYPE DOC)
  install(FILES cmake/packaging/petrecon.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
  install(FILES cmake/packaging/petrecon.bash RENAME petrecon
    DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)
endif()
