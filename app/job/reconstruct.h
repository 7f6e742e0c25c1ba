/* From a plan to its result, frame by frame. */
#ifndef PETRECON_APP_JOB_RECONSTRUCT_H
#define PETRECON_APP_JOB_RECONSTRUCT_H

#include "app/job/workspace.h"
#include "app/report/result.h"

/* Fills a zeroed result, which the caller releases in any case. */
int reconstruct(struct workspace *workspace, const struct plan *plan, const json_t *provenance,
                struct result *result, struct error *err);

/* Leaves one of several frames or beds in a checkpoint, where `reconstruct` will find it. */
int reconstruct_part(struct workspace *workspace, const struct plan *plan, int index,
                     struct error *err);

#endif
