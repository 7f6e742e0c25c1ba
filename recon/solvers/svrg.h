/* Preconditioned stochastic variance-reduced gradient descent (Johnson and Zhang, 2013; for PET,
 * arXiv 2506.04976) with Nesterov's momentum. Unlike OSL it converges to the MAP image.
 *
 * An iteration is one pass over the data. A snapshot keeps each subset's back projection b~_n.
 * The two passes after it take a step for each of the K subsets, along
 *
 *     S - [K (b_n(x) - b~_n) + sum of b~] + gradient of the penalty
 *
 * docs/svrg.md has the rest. No step depends on how many iterations are asked for. */
#pragma once

#include "recon/solvers/solver.h"

enum svrg_pass {
    SVRG_SNAPSHOT,
    SVRG_CURVATURE, /* only if the state `measures_curvature` */
    SVRG_FIRST_STEPS,
    SVRG_SECOND_STEPS,
};

/* With the image, all that there is to go on from. Arrays are on the device; before a snapshot,
 * only `ahead` holds anything that is needed. */
struct svrg_state {
    int iterations; /* done */
    enum svrg_pass next;
    bool converged;                 /* the tolerance was met, and no more will be done */
    bool measures_curvature;        /* of the data, and does not just estimate it */
    double change;                  /* of the image in the last pass of steps, over its norm */
    double log_likelihood, penalty; /* at the last snapshot */
    bool from_rest;                 /* there was no momentum then */
    float step, momentum;
    double level;                    /* the object's, at the last snapshot */
    float *ahead;                    /* the image, moved on by its momentum */
    float *snapshots, *snapshot_sum; /* b~_n for each subset, and their sum */
    /* The preconditioner is scale / (data_curvature + 2 scale penalty_curvature). */
    float *scale, *data_curvature, *penalty_curvature;
};

struct svrg_options {
    int iterations;      /* the most, in all */
    double tolerance;    /* for `change`; it shrinks with the step */
    double max_distance; /* to the optimum, as estimated, over the norm; 0 for any */
    uint64_t seed;
    struct gibbs *penalty;
    struct solver_monitor monitor;
};

/* Makes a non-negative image fit to start from: zero where no line reaches, positive elsewhere
 * unless there are no counts. The state and its arrays belong to `pool`. */
struct svrg_state *svrg_start(struct likelihood *likelihood, float *image, struct pool *pool,
                              struct error *err);

/* After a failure, also one from the monitor's watcher, the state is of no more use. */
int svrg_run(struct likelihood *likelihood, const struct svrg_options *options,
             struct svrg_state *state, float *image, struct error *err);

/* The device memory that it takes beyond what OSL does, but for a second array of a batch's values.
 */
int64_t svrg_extra_bytes(const struct grid *grid, int subsets);
