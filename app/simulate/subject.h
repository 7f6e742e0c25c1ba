/* What a simulation scans: a built-in phantom or the user's volumes. */
#ifndef PETRECON_APP_SIMULATE_SUBJECT_H
#define PETRECON_APP_SIMULATE_SUBJECT_H

#include "app/plan/scan.h"

enum {
    SUBJECT_MAX_SOURCES = SIMULATE_MAX_CURVES + 1
};

/* The arrays are on the host, and come from the caller's pool. */
struct subject {
    /* The image's grid, made longer to cover every bed. It is the scanner's at an offset of 0. */
    struct grid grid;
    /* Source 0 is the activity that follows no curve, in Bq/mL. Source n is the share of each voxel
     * that follows curve n. */
    float *sources[SUBJECT_MAX_SOURCES];
    int source_count;
    float *mu_per_cm, *regions; /* either may be NULL */
};

int subject_load(const struct settings *settings, const struct scan *scan, const struct grid *grid,
                 struct pool *pool, struct subject *subject, struct error *err);

/* Overwrites a host image with the weighted sum of the sources. */
void subject_mix(const struct subject *subject, const double *weights, float *image);

#endif
