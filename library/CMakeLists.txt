# A shared library that exports the symbols that exports.map, in the calling folder, names.
function(petrecon_shared_library name)
  file(GLOB sources CONFIGURE_DEPENDS *.c)
  add_library(${name} SHARED ${sources})
  petrecon_configure(${name})
  set(exports ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
  set_target_properties(${name} PROPERTIES C_VISIBILITY_PRESET default LINK_DEPENDS ${exports})
  target_link_options(${name} PRIVATE "LINKER:--version-script=${exports}")
endfunction()

petrecon_shared_library(petrecon_library)
add_library(petrecon::petrecon ALIAS petrecon_library)
set_target_properties(petrecon_library PROPERTIES OUTPUT_NAME petrecon EXPORT_NAME petrecon
  VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR})
target_include_directories(petrecon_library INTERFACE
  $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>)
target_link_libraries(petrecon_library PRIVATE petrecon_projectors petrecon_priors)
