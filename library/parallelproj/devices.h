/* The devices that share the work. */
#pragma once

#include <petrecon/base.h>

enum {
    MAX_DEVICES = 64
};

struct devices {
    int count;
    int index[MAX_DEVICES]; /* for petrecon_device_create */
};

/* At least one, or the program ends. */
struct devices devices_required(void);

_Noreturn void exit_with_message(const char *message);
void exit_on_failure(enum petrecon_status status, const struct petrecon_error *error);
