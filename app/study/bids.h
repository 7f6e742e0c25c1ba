/* The fields of a BIDS-PET sidecar. */
#ifndef PETRECON_APP_STUDY_BIDS_H
#define PETRECON_APP_STUDY_BIDS_H

#include "app/study/plan.h"

#include <jansson.h>

/* `subsets` and `iterations` are those of the last frame. */
json_t *bids_describe(const struct plan *plan, int subsets, int iterations, struct error *err);

#endif
