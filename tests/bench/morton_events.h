/* The order of events in which a thread for each makes the best use of caches. */
#pragma once

#include "projectors/event_projector.h"
#include "tests/bench/bench.h"

/* A sorted copy of a host array, from the bench's pool; NULL on failure. `crystal_mm` holds x, y
 * and z of each crystal. */
struct event *morton_sorted_events(struct bench *bench,
                                   const struct event_projector_options *options,
                                   const float *crystal_mm, const struct event *events,
                                   int64_t count);
