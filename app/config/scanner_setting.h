/* From the keys of the `scanner` group to a scanner. */
#ifndef PETRECON_APP_CONFIG_SCANNER_SETTING_H
#define PETRECON_APP_CONFIG_SCANNER_SETTING_H

#include "app/config/assignments.h"

static inline bool key_is_of_scanner(int k)
{
    return keys[k].offset < sizeof(struct scanner_model);
}

/* A scanner's .cfg file is extended like any other: its keys take the place of its name. */
int scanner_setting_expand(struct assignments *assignments, struct loader *loader);
/* Overwrites settings->scanner: the preset or header, and over it the keys that were given. */
int scanner_setting_read(const struct assignments *assignments, struct settings *settings,
                         struct loader *loader);

#endif
