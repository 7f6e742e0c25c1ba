pkg_check_modules(LIBCONFIG REQUIRED IMPORTED_TARGET libconfig)
pkg_check_modules(JANSSON REQUIRED IMPORTED_TARGET GLOBAL jansson)
pkg_check_modules(CONFIG_XXHASH REQUIRED IMPORTED_TARGET libxxhash)

# The scanners and templates become strings in the program: see embedded.h.
set(embedded "#include \"app/config/embedded.h\"\n")
foreach(folder scanners templates)
  file(GLOB files CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/configs/${folder}/*.cfg)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${files})
  string(APPEND embedded "const struct embedded_file embedded_${folder}[] = {\n")
  foreach(path IN LISTS files)
    get_filename_component(name ${path} NAME_WLE)
    file(READ ${path} bytes HEX)
    string(REGEX REPLACE ".." "\\\\x\\0" bytes "${bytes}")
    string(APPEND embedded "{\"${name}\", \"${bytes}\"},\n")
  endforeach()
  string(APPEND embedded "{0}};\n")
endforeach()
file(CONFIGURE OUTPUT embedded.c CONTENT "@embedded@" @ONLY)

petrecon_module(petrecon_config .)
target_sources(petrecon_config PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/embedded.c)
target_link_libraries(petrecon_config
  PUBLIC petrecon_io petrecon_recon
  PRIVATE PkgConfig::LIBCONFIG PkgConfig::JANSSON PkgConfig::CONFIG_XXHASH)
