/* Runs the chosen solver on a workspace's frame. */
#ifndef PETRECON_APP_JOB_SOLVE_H
#define PETRECON_APP_JOB_SOLVE_H

#include "app/job/workspace.h"

/* Of the image that the solver ended with. */
struct objective {
    struct likelihood_fit fit;
    double penalty;
};

/* Brings workspace->solution to the plan's iterations, going on from where it is if it can. */
int solve_frame(struct workspace *workspace, const struct plan *plan, struct objective *objective,
                struct error *err);

#endif
