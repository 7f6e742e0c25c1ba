/* The rules that concern several keys at once. */
#ifndef PETRECON_APP_CONFIG_RULES_H
#define PETRECON_APP_CONFIG_RULES_H

#include "app/config/settings.h"

/* Fills in the defaults that depend on other keys, and refuses settings that are incomplete or
 * contradict each other. `path` names the config in a message about a missing key. */
int rules_apply(struct settings *settings, const char *path, struct error *err);
/* Refuses settings that name an input which cannot be read. */
int rules_check_inputs(const struct settings *settings, struct error *err);

#endif
