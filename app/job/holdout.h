/* The counts that data.holdout sets aside, and their verdict on an image. */
#ifndef PETRECON_APP_JOB_HOLDOUT_H
#define PETRECON_APP_JOB_HOLDOUT_H

#include "app/job/workspace.h"

/* The part of a frame's counts that is reconstructed. */
struct holdout holdout_of(const struct settings *settings, int frame);

/* Gives the frame the other part, if there is one. `options` are those of the first. */
int holdout_measure(struct workspace *workspace, const struct counts *counts,
                    struct measurement_options options, struct error *err);

/* Judges the solution, after the post-filter, and adds the figures to the frame's object in the
 * sidecar. "HoldoutSet" is the same for results whose "HoldoutLogLikelihood" can be compared. */
int holdout_describe(struct workspace *workspace, const struct plan *plan, json_t *entry,
                     struct error *err);

#endif
