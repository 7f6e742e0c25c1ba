/* What the solver covers beside the image that is written. */
#pragma once

#include "app/plan/plan.h"
#include "app/plan/volume_input.h"
#include "recon/study/support.h"

/* Sets plan->support from plan->system, once the scans have their frames. */
int support_choose(struct plan *plan, struct error *err);

/* Whether image.support keeps the solver to the image, as it does by default for STIR. */
bool support_is_grid(const struct plan *plan);

/* Reads a sample of the prompts, unless the last plan has done so for the same data. */
int support_find_activity(const struct plan *plan, const struct scan *scan,
                          struct activity_extent *extent, struct error *err);

/* As volume_input_not_negative on the scan's grid, for a start or a weight: see inset_fill. */
float *support_read_volume(const struct plan *plan, const struct scan *scan,
                           const struct volume_input *input, struct pool *pool, struct error *err);
/* The same for image.initial, which `kept` holds for further parts. */
const float *support_read_initial(const struct plan *plan, const struct scan *scan,
                                  struct read_volume *kept, struct pool *pool,
                                  struct diagnostics *diagnostics, struct error *err);
