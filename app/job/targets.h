/* Before anything is computed: may the job write the files that it is going to? */
#pragma once

#include "app/config/settings.h"

/* Refuses a path that is one of the inputs or configs, or cannot be written. */
int targets_check_path(const struct config *config, const struct settings *settings,
                       const char *path, struct error *err);
/* The same for all the files of a result. */
int targets_check_result(const struct config *config, const struct settings *settings,
                         struct error *err);
/* Refuses a result, or the sweep's table or page, that would replace an input of any point. */
int targets_check_sweep(const struct config *config, struct error *err);
