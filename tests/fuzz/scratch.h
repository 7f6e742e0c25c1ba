/* Our parsers read files, so a fuzz target saves its input first. */
#pragma once

#include "core/error.h"

#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

/* Saves a file in the working folder, and returns its name. */
const char *scratch_save(const char *name, const uint8_t *bytes, size_t size);
/* Saves what precedes the first zero byte as `name`, and what follows it as `second_name`. */
const char *scratch_save_two(const char *name, const char *second_name, const uint8_t *bytes,
                             size_t size);

/* Whether a call succeeded. If not, it must have blamed the input and said why. */
bool accepted(int status, const struct error *err);

#define require(condition) ((condition) ? (void)0 : abort())
