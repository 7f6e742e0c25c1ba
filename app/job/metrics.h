/* The figures that the `metrics` settings ask for, in a result's sidecar and in the log. */
#ifndef PETRECON_APP_JOB_METRICS_H
#define PETRECON_APP_JOB_METRICS_H

#include "app/job/workspace.h"
#include "app/report/result.h"

/* Reads the volumes, so that a fault in them shows before anything is reconstructed. */
int metrics_prepare(struct workspace *workspace, const struct plan *plan, struct error *err);

/* Gives a signed result the member "Metrics" of "petrecon": an object for each of the image's
 * frames, as docs/metrics.md describes it. */
int metrics_add(struct workspace *workspace, const struct plan *plan, struct result *result,
                struct error *err);

#endif
