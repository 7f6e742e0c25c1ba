/* The prior that the `prior` settings describe. */
#pragma once

#include "app/plan/plan.h"
#include "app/plan/volume_input.h"
#include "recon/study/prior.h"

/* Without a device. Adds the memory that the prior brings with it to `bytes`. */
int prior_input_check(const struct settings *settings, const struct scan *scan, int64_t *bytes,
                      struct error *err);

/* Start it zeroed. It keeps the files that further frames and beds will need. */
struct prior_volumes {
    struct read_volume kappa, guide;
};

/* The arrays are on the scan's grid, and belong to the pool. */
int prior_input_load(const struct plan *plan, const struct scan *scan, struct prior_volumes *kept,
                     struct pool *pool, struct prior *prior, struct diagnostics *diagnostics,
                     struct error *err);
