# It has the file name of the library that it stands in for.
petrecon_shared_library(petrecon_parallelproj_cuda)
add_library(petrecon::parallelproj_cuda ALIAS petrecon_parallelproj_cuda)
set_target_properties(petrecon_parallelproj_cuda PROPERTIES
  OUTPUT_NAME parallelproj_cuda EXPORT_NAME parallelproj_cuda SOVERSION 1)
target_include_directories(petrecon_parallelproj_cuda INTERFACE
  $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>)
target_link_libraries(petrecon_parallelproj_cuda PRIVATE petrecon_library)
