/* The parts of the program that are loaded only when a run needs them. */
#pragma once

#include "core/error.h"

/* Looks for the file beside the program, as in the build folder, and then where modules are
 * installed. It stays loaded. `flags` are dlopen's. NULL on failure. */
const void *module_symbol(const char *file, const char *symbol, int flags, struct error *err);
