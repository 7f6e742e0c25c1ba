add_subdirectory(formats)
add_subdirectory(config)

pkg_check_modules(CAIRO REQUIRED IMPORTED_TARGET cairo)

# All but main is a library, so that the tests can link it.
petrecon_module(petrecon_app checks commands job plan report simulate)
get_target_property(sources petrecon_app SOURCES)
list(FILTER sources EXCLUDE REGEX "/(main|mpi/calls)\\.c$")
set_target_properties(petrecon_app PROPERTIES SOURCES "${sources}")
target_link_libraries(petrecon_app
  PUBLIC petrecon_recon petrecon_priors petrecon_io petrecon_config PkgConfig::JANSSON
    PkgConfig::CAIRO
  PRIVATE ${CMAKE_DL_LIBS} pthread)

add_executable(petrecon commands/main.c)
petrecon_configure(petrecon)
target_link_libraries(petrecon PRIVATE petrecon_app)
set_target_properties(petrecon PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
add_dependencies(petrecon petrecon_dicom)

add_subdirectory(job/cluster/mpi)
add_subdirectory(binding)
