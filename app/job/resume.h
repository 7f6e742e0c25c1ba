/* The checkpoint of a PET solver: what is in workspace->solution. */
#ifndef PETRECON_APP_JOB_RESUME_H
#define PETRECON_APP_JOB_RESUME_H

#include "app/job/workspace.h"

/* Advances a solution that has room for `iterations` reports, if a checkpoint is further on. */
int resume_solution(struct workspace *workspace, int iterations, struct error *err);

/* After each iteration: saves the solution if that is due, and fails if the run is to stop. */
int resume_keep_solution(struct workspace *workspace, const struct plan *plan, struct error *err);

#endif
