/* The terms of a bed's model that come from files, and so serve all parts with one factor key. */
#pragma once

#include "app/plan/maps_input.h"
#include "app/plan/term_input.h"
#include "recon/study/factors.h"

struct model_inputs {
    struct term *terms[ROLE_COUNT]; /* from ROLE_NORMALISATION on; NULL for a role without a file */
    struct factors factors;
    struct term_input *files[ROLE_COUNT];
};

/* Checks every header without a device, and adds what the terms will need to `workload`. */
int model_inputs_check(const struct settings *settings, const struct scan *scan,
                       struct workload *workload, struct error *err);

/* The maps must lie in that bed's scanner. Start `inputs` zeroed, and release it in any case. */
int model_inputs_load(const struct settings *settings, const struct scan *scan,
                      const struct frame *frame, const struct layout *layout,
                      const struct maps_input *maps, struct model_inputs *inputs,
                      struct diagnostics *diagnostics, struct error *err);
void model_inputs_release(struct model_inputs *inputs);
