/* The device that --device asks for. */
#ifndef PETRECON_APP_DEVICE_H
#define PETRECON_APP_DEVICE_H

#include "app/commands.h"
#include "core/backend.h"

/* "auto" takes a GPU if there is one; "cuda" never falls back. Both say what they picked. */
int device_describe(const struct arguments *arguments, struct backend_info *info,
                    struct error *err);
int device_open(const struct arguments *arguments, struct backend **out, struct error *err);

#endif
