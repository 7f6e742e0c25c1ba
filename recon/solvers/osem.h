/* Ordered-subsets EM (Hudson and Larkin, 1994), which is MLEM with one subset, and with a penalty
 * Green's one-step-late algorithm (1990). */
#pragma once

#include "recon/solvers/solver.h"

struct osem_options {
    int done_iterations;   /* by the image that is passed in, which is all the state there is */
    int iterations;        /* in all */
    struct gibbs *penalty; /* or NULL */
    bool damped;           /* where the plain step would overshoot; else its divisor is clamped */
    struct solver_monitor monitor;
};

/* Updates a non-negative image on the device. Voxels outside the field of view, or that no line
 * reaches, become 0. */
int osem_run(struct likelihood *likelihood, const struct osem_options *options, float *image,
             struct error *err);

/* The uniform image that explains as many counts as were measured, background apart. */
int osem_uniform_start(const struct likelihood *likelihood, float *image, struct error *err);

/* The mean of the voxels that are above the mean, both weighted by the sensitivity: the object's
 * level, whatever the field of view. 0 for an empty image. */
int object_mean(const struct likelihood *likelihood, const float *image, double *mean,
                struct error *err);
