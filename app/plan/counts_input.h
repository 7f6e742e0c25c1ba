/* The prompts or the delayeds of a part, from its sinogram or its events. */
#pragma once

#include "app/plan/plan.h"
#include "app/plan/term_input.h"
#include "recon/study/counts.h"

/* Start it zeroed. */
struct counts_input {
    struct term *sinogram; /* if the scan is one; else there are events */
    struct event_reader events;

    struct term_input *file;
    struct listmode_selection *selection;
    struct holdout thinning;
    struct term *thinned;
    int32_t *thinned_times_ms; /* of the events that are taken, if motion needs them */
    struct pool pool;          /* holds the events that data.thin takes */
};

/* `role` is ROLE_PROMPTS or ROLE_DELAYEDS. Close the input in any case. */
int counts_input_open(const struct plan *plan, const struct part *part, enum term_role role,
                      const struct layout *layout, struct counts_input *input,
                      struct diagnostics *diagnostics, struct error *err);
void counts_input_close(struct counts_input *input);

/* With motion.rigid: the times of an input's prompts, as listmode_read_timed gives them. */
items_maker counts_input_times;

/* Start it zeroed, or with the histogram that counts_histogram accepts. It must stay in its place.
 */
struct prompts {
    struct counts_input input;
    struct counts counts; /* a term or a list, as the scan's mode asks */
};

/* Release the prompts in any case. */
int prompts_load(const struct plan *plan, const struct part *part, const struct layout *layout,
                 struct prompts *prompts, struct diagnostics *diagnostics, struct error *err);
void prompts_release(struct prompts *prompts);
