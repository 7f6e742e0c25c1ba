if(PETRECON_MPI STREQUAL "AUTO")
  find_package(MPI COMPONENTS C)
elseif(PETRECON_MPI)
  find_package(MPI REQUIRED COMPONENTS C)
endif()
if(NOT MPI_C_FOUND)
  return()
endif()

add_library(petrecon_mpi MODULE calls.c)
petrecon_configure(petrecon_mpi)
target_link_libraries(petrecon_mpi PRIVATE MPI::MPI_C)
set_target_properties(petrecon_mpi PROPERTIES
  PREFIX "" OUTPUT_NAME petrecon-mpi LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

add_dependencies(petrecon petrecon_mpi)
if(PETRECON_INSTALL)
  install(TARGETS petrecon_mpi LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR}/petrecon)
endif()
