/* What the iterative solvers have in common. They maximise L(x) - penalty(x) over x >= 0. */
#pragma once

#include "priors/gibbs.h"
#include "recon/data/likelihood.h"

/* The two values come from the iteration's own projections, at no extra cost: they describe the
 * images that it started its subsets from, not the one that it ended with. */
struct iteration_report {
    int iteration; /* from 1 */
    double log_likelihood, penalty;
    int64_t held_voxels; /* OSL: the most in one subset whose denominator reached a bound */
    double change;       /* SVRG: of the image, over its norm; NaN for a pass without steps */
    double residual;     /* SIRT: see sirt_iterate */
    double time_s;       /* since the solver began */
};

/* All zeros means that nobody watches. Either function stops the solver by failing. */
struct solver_monitor {
    struct watcher watcher; /* after each subset */
    int (*iteration)(void *context, const struct iteration_report *report, const float *image,
                     struct error *err);
    void *context;
};
