/* A stage of the work: shown while it runs, and timed for the sidecar. */
#ifndef PETRECON_APP_JOB_STEP_H
#define PETRECON_APP_JOB_STEP_H

#include "app/report/progress.h"
#include "core/backend.h"
#include "recon/model/watcher.h"

enum {
    TIMINGS_MAX = 24
};

/* Steps of one name add up. Start it zeroed. */
struct timings {
    char names[TIMINGS_MAX][32];
    double seconds[TIMINGS_MAX];
    int count;
};

void timings_add(struct timings *timings, const char *name, double seconds);

struct step {
    struct timings *timings;
    const char *name;
    double start_s;
    double patience_s; /* how long it goes on after a signal; 0 unless it is set */
    struct progress progress;
};

/* The result reports to the step. */
struct watcher step_begin(struct step *step, struct timings *timings, const char *name);
/* Waits for the backend, if there is one, so that its work counts towards this step. */
int step_end(struct step *step, struct backend *backend, struct error *err);

#endif
