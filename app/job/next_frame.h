/* The histogram of the next frame, which the host makes while a GPU solves this one. */
#pragma once

#include "app/plan/plan.h"
#include "recon/data/histogram.h"

#include <pthread.h>

/* Start it zeroed. */
struct next_frame {
    struct histogram *histogram; /* NULL if there is none; a failure is met again at its turn */
    uint64_t data_key;

    pthread_t thread;
    bool is_running;
    const struct plan *plan;
    const struct part *part;
    const struct layout *layout;
};

/* Does nothing unless the part after `part` is histogrammed in the same layout. The plan must stay
 * until next_frame_await, and the layout as long as the histogram. */
void next_frame_start(struct next_frame *next, const struct plan *plan, const struct part *part,
                      const struct layout *layout);
void next_frame_await(struct next_frame *next);

/* The part's histogram, which is then the caller's, or NULL. Any other one is dropped. */
struct histogram *next_frame_take(struct next_frame *next, const struct part *part);
void next_frame_release(struct next_frame *next);
