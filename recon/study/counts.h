/* The prompts of one part: a term in sinogram mode, a list of events in list mode. */
#pragma once

#include "recon/data/histogram.h"
#include "recon/data/measurement.h"
#include "recon/study/tof_mashing.h"

/* For a sinogram, zero it and set `term`, which stays the caller's. */
struct counts {
    struct term *term;
    struct event_list list; /* also the events of a histogram */
    int64_t outside;        /* events that no bin of the histogram holds */

    struct histogram *histogram;
    struct event_reader source, mashed;
    struct tof_mashing tof_mashing;
    struct pool pool; /* for the weights of the list */
};

/* It does not use the layout's backend, so any thread may call it. */
int events_histogram(const struct layout *layout, const struct event_reader *reader,
                     struct tof_mashing mashing, struct histogram **out, struct error *err);

/* Both start from a zeroed struct, which must then stay in its place; release it in any case. They
 * borrow the reader's context. `first` numbers the first event. The struct may already own the
 * reader's histogram. */
int counts_histogram(const struct layout *layout, const struct event_reader *reader,
                     struct tof_mashing mashing, struct counts *counts, struct error *err);
void counts_list(const struct event_reader *reader, int64_t first, struct tof_mashing mashing,
                 struct counts *counts);
void counts_release(struct counts *counts);

/* For a sinogram, this reads through it. */
int counts_total(const struct counts *counts, double *total, struct error *err);

int counts_measure(const struct counts *counts, const struct system *system,
                   const struct measurement_options *options, struct measurement **out,
                   struct error *err);

/* Whether to reconstruct frames of so many events one by one is less work than in these bins. */
bool list_mode_is_cheaper(const struct sinogram_shape *shape, int rings, const struct tof *tof,
                          double events, int frames);
