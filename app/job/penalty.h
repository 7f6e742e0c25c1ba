/* The Gibbs penalty that the `prior` settings describe. */
#ifndef PETRECON_APP_JOB_PENALTY_H
#define PETRECON_APP_JOB_PENALTY_H

#include "app/job/workspace.h"

/* Without a device. Adds the memory that the penalty brings with it to `bytes`. */
int penalty_check(const struct settings *settings, const struct grid *grid, int64_t *bytes,
                  struct error *err);

/* For the loaded frame; NULL if the algorithm has no prior. Sets the solution's epsilon. */
int penalty_create(struct workspace *workspace, const struct plan *plan, struct gibbs **out,
                   struct error *err);

#endif
