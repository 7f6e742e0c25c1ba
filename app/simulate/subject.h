/* What a simulation scans: a built-in phantom or the user's volumes, on the image's grid. */
#ifndef PETRECON_APP_SIMULATE_SUBJECT_H
#define PETRECON_APP_SIMULATE_SUBJECT_H

#include "app/study/scan.h"

/* Host arrays from the caller's pool; the last two may be NULL. */
struct subject {
    float *activity_bq_per_ml;
    float *mu_per_cm;
    float *regions;
};

int subject_load(const struct settings *settings, const struct scan *scan, const struct grid *grid,
                 struct pool *pool, struct subject *subject, struct error *err);

#endif
