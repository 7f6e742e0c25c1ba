/* Estimates a frame's scatter, by turns reconstructing a coarse image and simulating from it.
 * One loop serves all frames that have the same mu-maps and factors. */
#pragma once

#include "recon/corrections/scatter/scatter.h"
#include "recon/data/measurement.h"
#include "recon/data/memory.h"

/* The terms are borrowed for the life of the loop; the maps are copied. */
struct scatter_loop_options {
    const struct mu_map *maps;
    int map_count;
    struct term *factor;     /* the model's: efficiency times attenuation */
    struct term *efficiency; /* the same without attenuation; NULL for ones */
    int iterations;          /* 0 for the default, 3 */
    struct scatter_sampling sampling;
    struct ranks ranks; /* every rank must be able to read all of the data */
};

struct scatter_loop;

int scatter_loop_create(const struct layout *layout, const struct scatter_loop_options *options,
                        struct scatter_loop **out, struct error *err);
void scatter_loop_destroy(struct scatter_loop *loop);

/* Adds what a loop with the default sampling needs to a workload that is otherwise complete. */
void scatter_loop_add_memory(struct workload *workload);

struct scatter_loop_frame {
    struct term *prompts;     /* NULL in list mode */
    struct event_list events; /* in list mode */
    struct term *background;  /* the model's without scatter: the randoms, or NULL */
    double scale;             /* the model's */
    int64_t budget_bytes;     /* as in struct measurement_options */
    struct watcher watcher;   /* after each iteration */
};

int scatter_loop_run(struct scatter_loop *loop, const struct scatter_loop_frame *frame,
                     struct scatter_fit *fit, struct error *err);

/* The last frame's scatter, in counts, to add to the background. The term belongs to the loop. */
struct term *scatter_loop_counts(struct scatter_loop *loop);
