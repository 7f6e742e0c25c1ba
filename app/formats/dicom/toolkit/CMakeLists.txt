pkg_check_modules(OPENJPEG REQUIRED IMPORTED_TARGET libopenjp2)
find_path(DCMTK_INCLUDE_DIR dcmtk/dcmdata/dcfilefo.h REQUIRED)

add_library(petrecon_dicom MODULE calls.cpp)
# Without extensions the standard is named on the command line, where clang-tidy needs it.
set_target_properties(petrecon_dicom PROPERTIES CXX_STANDARD 17 CXX_EXTENSIONS OFF
  CXX_VISIBILITY_PRESET hidden
  PREFIX "" OUTPUT_NAME petrecon-dicom LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
target_include_directories(petrecon_dicom PRIVATE ${PROJECT_SOURCE_DIR})
target_include_directories(petrecon_dicom SYSTEM PRIVATE ${DCMTK_INCLUDE_DIR})
target_compile_options(petrecon_dicom PRIVATE -Wall -Wextra -Wshadow
  $<$<BOOL:${PETRECON_WERROR}>:-Werror>)
target_link_libraries(petrecon_dicom PRIVATE PkgConfig::OPENJPEG ${CMAKE_DL_LIBS})

# DCMTK's own CMake package and pkg-config file ask for all of its 26 libraries, and its programs.
foreach(name dcmjpeg dcmjpls dcmdata oflog ofstd)
  find_library(DCMTK_${name}_LIBRARY ${name} REQUIRED)
  target_link_libraries(petrecon_dicom PRIVATE ${DCMTK_${name}_LIBRARY})
endforeach()

if(PETRECON_INSTALL)
  install(TARGETS petrecon_dicom LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR}/petrecon)
endif()
