/* The prompts of one frame: a term in sinogram mode, a list of events in list mode. */
#ifndef PETRECON_APP_JOB_COUNTS_H
#define PETRECON_APP_JOB_COUNTS_H

#include "app/plan/plan.h"
#include "app/plan/term_input.h"
#include "recon/data/histogram.h"
#include "recon/data/measurement.h"

struct counts {
    struct term *term;
    struct event_list list;
    int64_t outside; /* events that no bin of the histogram holds */

    struct term_input *file;
    struct histogram *histogram;
    struct pool pool;
};

/* Release `counts` in any case. */
int counts_load(const struct plan *plan, const struct frame *frame, const struct layout *layout,
                struct counts *counts, struct error *err);
/* Accepts a zeroed struct, and leaves one. */
void counts_release(struct counts *counts);

/* For a sinogram file, this reads through it. */
int counts_total(const struct counts *counts, double *total, struct error *err);

int counts_measure(const struct counts *counts, const struct system *system,
                   const struct measurement_options *options, struct measurement **out,
                   struct error *err);

#endif
