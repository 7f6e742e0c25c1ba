pkg_check_modules(IO_LIBRARIES REQUIRED IMPORTED_TARGET jansson libpng libxxhash zlib)

# niftilib has no pkg-config file, and Debian's CMake package for it names files that do not exist.
find_path(NIFTI_INCLUDE_DIR nifti2_io.h PATH_SUFFIXES nifti REQUIRED)
find_library(NIFTI_LIBRARY nifti2 REQUIRED)
add_library(petrecon_nifti INTERFACE)
target_include_directories(petrecon_nifti SYSTEM INTERFACE ${NIFTI_INCLUDE_DIR})
target_link_libraries(petrecon_nifti INTERFACE ${NIFTI_LIBRARY})

find_path(CSV_INCLUDE_DIR csv.h REQUIRED) # libcsv has none either
find_library(CSV_LIBRARY csv REQUIRED)

petrecon_module(petrecon_io . ../files)
target_link_libraries(petrecon_io PUBLIC petrecon_projectors petrecon_nifti PkgConfig::IO_LIBRARIES)
target_include_directories(petrecon_io SYSTEM PRIVATE ${CSV_INCLUDE_DIR})
target_link_libraries(petrecon_io PRIVATE ${CSV_LIBRARY})

# A module is beside the program in the build folder, and here once it is installed.
include(GNUInstallDirs)
file(RELATIVE_PATH libraries ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
set_source_files_properties(../files/module.c PROPERTIES
  COMPILE_DEFINITIONS MODULE_FOLDER="${libraries}/petrecon")
target_link_libraries(petrecon_io PRIVATE ${CMAKE_DL_LIBS})

add_subdirectory(dicom/toolkit)
