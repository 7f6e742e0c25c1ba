/* Writes one point's result in the background while the next is computed. */
#pragma once

#include "app/job/point.h"

#include <pthread.h>

/* Start it zeroed. */
struct writer {
    struct point *point; /* NULL while it is idle */
    struct result result;
    pthread_t thread;
    int status;
    struct error err;
};

/* An idle writer takes over the result. */
int writer_start(struct writer *writer, struct point *point, struct result *result,
                 struct error *err);
/* Leaves the writer idle, and tells how it went for the point that it had. */
int writer_finish(struct writer *writer, struct error *err);
