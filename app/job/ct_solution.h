/* A CT reconstruction as far as it has come, which serves the points of a sweep that differ only in
 * their iterations, post-filter or units. */
#ifndef PETRECON_APP_JOB_CT_SOLUTION_H
#define PETRECON_APP_JOB_CT_SOLUTION_H

#include "core/pool.h"

struct plan;
struct workspace;

/* Start it zeroed. */
struct ct_solution {
    const float *image; /* on the host */
    struct sirt *sirt;
    struct json_t *rows; /* of the result's table */
    struct pool pool;
};

/* Brings workspace->solution.ct to the plan's end, from the workspace's projections. */
int ct_solve(struct workspace *workspace, const struct plan *plan, struct error *err);
void ct_solution_release(struct ct_solution *solution);

#endif
