petrecon_module(petrecon_priors .)
target_link_libraries(petrecon_priors PUBLIC petrecon_core)
# Lets the compiler vectorise potentials that choose between two formulas.
target_compile_options(petrecon_priors PRIVATE "$<$<COMPILE_LANGUAGE:C>:-fno-trapping-math>")
