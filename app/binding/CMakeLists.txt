# What the Python package loads. It lies beside the program, where it finds the module for DICOM.
file(GLOB sources CONFIGURE_DEPENDS *.c)
add_library(petrecon_binding MODULE ${sources})
petrecon_configure(petrecon_binding)
target_link_libraries(petrecon_binding PRIVATE petrecon_app pthread)
target_link_options(petrecon_binding PRIVATE
  "LINKER:--as-needed,--version-script=${PROJECT_SOURCE_DIR}/library/exports.map")
set_target_properties(petrecon_binding PROPERTIES C_VISIBILITY_PRESET default
  PREFIX "" OUTPUT_NAME petrecon-binding LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
add_dependencies(petrecon_binding petrecon_dicom)

# The package's own files, which only pip installs.
foreach(target petrecon petrecon_binding petrecon_dicom petrecon_mpi)
  if(TARGET ${target})
    install(TARGETS ${target} DESTINATION petrecon/_native COMPONENT python EXCLUDE_FROM_ALL)
  endif()
endforeach()
install(DIRECTORY ${PROJECT_SOURCE_DIR}/configs DESTINATION petrecon
  COMPONENT python EXCLUDE_FROM_ALL)
