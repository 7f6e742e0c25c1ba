/* A doubt is a warning whose evidence says that the image would be wrong. It stops the run, unless
 * study.overrule names its id. */
#pragma once

#include "app/config/settings.h"
#include "core/diagnostics.h"

bool doubt_is_overruled(const struct settings *settings, const char *id);

/* Turns the first doubt that is not overruled into an input error, and marks it as told. */
int doubts_refuse(const struct settings *settings, struct diagnostics *list, struct error *err);
