#ifndef PETRECON_APP_CONFIG_REFERENCE_H
#define PETRECON_APP_CONFIG_REFERENCE_H

#include <stdio.h>

/* Prints docs/settings.md from the table of keys. */
void reference_print(FILE *stream);

#endif
