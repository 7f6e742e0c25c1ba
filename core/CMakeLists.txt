petrecon_module(petrecon_core .)
