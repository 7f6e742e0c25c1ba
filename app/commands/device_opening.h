/* Opening a GPU takes about as long as checking a study's inputs, so a thread does it meanwhile. */
#pragma once

#include "app/commands/commands.h"

#include <pthread.h>

/* Start it zeroed. */
struct device_opening {
    const struct arguments *arguments;
    struct rank_place place;
    pthread_t thread;
    bool is_running;
    struct backend *backend;
};

/* Says nothing, and leaves any failure for device_opening_finish to meet again. */
void device_opening_start(struct device_opening *opening, const struct arguments *arguments,
                          const struct rank_place *place);
/* Gives the backend of the device that device_describe chose, whether or not it was started. */
int device_opening_finish(struct device_opening *opening, const struct backend_info *device,
                          struct backend **out, struct error *err);
void device_opening_release(struct device_opening *opening);
