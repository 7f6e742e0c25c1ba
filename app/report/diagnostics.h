/* Diagnostics as a sidecar stores them. */
#pragma once

#include "app/config/settings.h"
#include "core/diagnostics.h"

#include <jansson.h>

/* Appends an object for each to an array, with the text of text_without_paths. */
void diagnostics_to_json(const struct diagnostics *list, const struct settings *settings,
                         json_t *array);
/* A new array without the repeats that frames and beds bring. */
json_t *diagnostics_without_repeats(const json_t *array);
