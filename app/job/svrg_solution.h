/* SVRG on a workspace's frame: where it starts, and what the user is told of its end. */
#ifndef PETRECON_APP_JOB_SVRG_SOLUTION_H
#define PETRECON_APP_JOB_SVRG_SOLUTION_H

#include "app/job/workspace.h"

/* Gives the solution its state. Its image holds image.initial, if that is set. */
int svrg_solution_start(struct workspace *workspace, const struct plan *plan, struct error *err);

int svrg_solution_advance(struct workspace *workspace, const struct plan *plan,
                          struct gibbs *penalty, int iterations, struct solver_monitor monitor,
                          struct error *err);

/* In the log and in the frame's object in the sidecar; nothing for another solver's solution. */
int svrg_solution_describe(const struct solution *solution, const struct settings *settings,
                           json_t *entry, struct error *err);

#endif
