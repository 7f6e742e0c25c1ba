/* From simulated counts to events. Unlike recon/model/term.h, this also serves a scanner that
 * is a table of crystals, whose bins are all its pairs in all TOF bins. */
#pragma once

#include "recon/model/term.h"

/* The sum over all of a term's bins. */
int simulation_total(struct term *term, double *total, struct error *err);

struct event_set;

enum {
    EVENT_SET_BYTES_EACH = sizeof(uint64_t) /* on the device */
};

/* An event for each count of a term, on a layout that is not compressed, in seeded random order.
 * The term is a Poisson sample whose means sum to `expected`. If it has no TOF bins, its events are
 * spread evenly over those of the layout. */
int event_set_create(struct term *counts, double expected, uint64_t seed, struct event_set **out,
                     struct error *err);
void event_set_destroy(struct event_set *set);

int64_t event_set_count(const struct event_set *set);
/* Copies events [first, first + count) to a host array. */
int event_set_read(const struct event_set *set, int64_t first, int64_t count, struct event *events,
                   struct error *err);
