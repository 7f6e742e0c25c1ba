add_subdirectory(io)
add_subdirectory(config)

# All but main is a library, so that the tests can link it.
petrecon_module(petrecon_app . ct inputs job report simulate study)
get_target_property(sources petrecon_app SOURCES)
list(FILTER sources EXCLUDE REGEX "/main\\.c$")
set_target_properties(petrecon_app PROPERTIES SOURCES "${sources}")
target_link_libraries(petrecon_app
  PUBLIC petrecon_recon petrecon_priors petrecon_io petrecon_config PkgConfig::JANSSON
  PRIVATE ${CMAKE_DL_LIBS} pthread)

add_executable(petrecon main.c)
petrecon_configure(petrecon)
target_link_libraries(petrecon PRIVATE petrecon_app)
set_target_properties(petrecon PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

add_subdirectory(mpi)
