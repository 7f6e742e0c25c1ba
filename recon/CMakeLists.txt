pkg_check_modules(KISSFFT REQUIRED IMPORTED_TARGET kissfft-float)

petrecon_module(petrecon_recon .)
target_link_libraries(petrecon_recon
  PUBLIC petrecon_projectors petrecon_priors PRIVATE PkgConfig::KISSFFT)
