/* A setting that contradicts a header is refused, unless study.overrule names that fact. */
#pragma once

#include "app/config/settings.h"

static inline bool header_is_overruled(const struct settings *settings, enum header_fact fact)
{
    return settings->study.overrule >> fact & 1;
}

/* Returns 0 if the fact is overruled. Otherwise the text, which says how the two differ and what
 * else would mend it, becomes an input error about `field`. */
int contradiction(const struct settings *settings, const void *field, enum header_fact fact,
                  struct error *err, const char *format, ...) PRINTF_LIKE(5);
