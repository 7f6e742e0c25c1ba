petrecon_module(petrecon_projectors .)
target_link_libraries(petrecon_projectors PUBLIC petrecon_core)
# Lets the compiler vectorise loops that choose between two values.
set_source_files_properties(slab_cpu.c PROPERTIES COMPILE_OPTIONS -fno-trapping-math)
