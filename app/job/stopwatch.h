/* The steps of the work: each is shown while it runs, timed for the sidecar, and stopped by a
 * signal. */
#pragma once

#include "app/report/progress.h"
#include "core/backend.h"
#include "recon/model/watcher.h"

enum {
    TIMINGS_MAX = 48
};

/* Steps of one name add up. Start it zeroed. */
struct timings {
    char names[TIMINGS_MAX][32];
    double seconds[TIMINGS_MAX];
    int count;
};

void timings_add(struct timings *timings, const char *name, double seconds);

/* Start with the log and `lap_s`, and the rest zeroed. */
struct stopwatch {
    const struct log *log;
    struct backend *backend; /* if set, a step ends when its work does */
    struct timings timings;
    double lap_s;      /* the time up to which they account for everything */
    double patience_s; /* how long the current step goes on after a signal; 0 unless it is set */
    struct progress progress;
    const struct watcher *caller; /* may stop a step too, or is NULL */
};

/* Gives the time since the last step or lap that name. Time that is left before a step counts as
 * "setup". */
void stopwatch_lap(struct stopwatch *stopwatch, const char *name);

struct steps stopwatch_steps(struct stopwatch *stopwatch);
