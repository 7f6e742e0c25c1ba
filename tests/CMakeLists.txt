pkg_check_modules(CMOCKA REQUIRED IMPORTED_TARGET cmocka)
pkg_check_modules(JANSSON REQUIRED IMPORTED_TARGET jansson)

petrecon_module(petrecon_test_support support)
target_link_libraries(petrecon_test_support PUBLIC petrecon_projectors PkgConfig::CMOCKA)

# One program holds every suite. tests/FOLDER/test_NAME.c is the CTest test FOLDER.NAME or, if it
# is a BACKEND_SUITE, the two tests FOLDER.NAME.cpu and FOLDER.NAME.cuda.
file(GLOB_RECURSE suites CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} test_*.c)
create_test_sourcelist(suite_sources suite_main.c ${suites})
add_executable(petrecon_tests ${suite_sources})
petrecon_configure(petrecon_tests)
target_link_libraries(petrecon_tests PRIVATE petrecon_test_support petrecon_projectors
  petrecon::petrecon petrecon::parallelproj_cuda ${CMAKE_DL_LIBS})
target_sources(petrecon_tests PRIVATE bench/peer.c bench/optimum.c bench/brain_phantom.c
  bench/brain_scan.c bench/sensitivity_trial.c)
target_link_libraries(petrecon_tests PRIVATE PkgConfig::JANSSON)
foreach(module petrecon_priors petrecon_recon petrecon_io petrecon_config petrecon_app)
  if(TARGET ${module})
    target_link_libraries(petrecon_tests PRIVATE ${module})
  endif()
endforeach()

add_dependencies(petrecon_tests petrecon) # some suites run the program

# Programs look for modules beside themselves.
function(petrecon_link_dicom_module)
  file(CREATE_LINK ${PROJECT_BINARY_DIR}/petrecon-dicom.so
    ${CMAKE_CURRENT_BINARY_DIR}/petrecon-dicom.so SYMBOLIC)
endfunction()
petrecon_link_dicom_module()

function(petrecon_add_suite name suite device)
  add_test(NAME ${name} COMMAND petrecon_tests ${suite} ${device})
  set_tests_properties(${name} PROPERTIES SKIP_RETURN_CODE 77 LABELS ${device} ENVIRONMENT
    "PETRECON_SOURCE_DIR=${PROJECT_SOURCE_DIR};PETRECON_BUILD_DIR=${PROJECT_BINARY_DIR}")
endfunction()

foreach(source IN LISTS suites)
  string(REGEX REPLACE "\\.c$" "" suite ${source})
  string(MAKE_C_IDENTIFIER ${suite} entry)
  set_source_files_properties(${source} PROPERTIES COMPILE_DEFINITIONS SUITE_ENTRY=${entry})
  string(REPLACE "/test_" "." name ${suite})
  string(REPLACE "/" "." name ${name})
  file(STRINGS ${source} on_backends REGEX "^BACKEND_SUITE")
  if(on_backends)
    petrecon_add_suite(${name}.cpu ${suite} cpu)
    petrecon_add_suite(${name}.cuda ${suite} cuda)
  else()
    petrecon_add_suite(${name} ${suite} cpu)
  endif()
endforeach()

add_subdirectory(bench)
add_subdirectory(fuzz)
