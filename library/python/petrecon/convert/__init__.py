"""petrecon-convert: turns other programs' output into petrecon's input."""
