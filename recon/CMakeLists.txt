pkg_check_modules(KISSFFT REQUIRED IMPORTED_TARGET kissfft-float)

petrecon_module(petrecon_recon .)
target_link_libraries(petrecon_recon
  PUBLIC petrecon_projectors petrecon_priors PRIVATE PkgConfig::KISSFFT)

# Otherwise GCC leaves the loops that choose between flat and steep lines unvectorised.
set_source_files_properties(data/sensitivity_compressed.c PROPERTIES COMPILE_OPTIONS -fno-trapping-math)
