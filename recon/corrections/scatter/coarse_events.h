/* Sums into the coarse bins what comes as events: a list of prompts, and the pairs of a table of
 * crystals. The sums are integers, so they do not depend on their order. */
#pragma once

#include "recon/corrections/scatter/coarse_bins.h"
#include "recon/corrections/scatter/coarse_map.h"

struct coarse_events {
    struct coarse_map map;
    const struct layout *rings; /* whose bins the map sums */
    struct term *efficiency;
    int64_t lines; /* coarse ones */
};

/* Both overwrite `sums`, on the device. Events without efficiency are left out. */
int coarse_events_count(const struct coarse_events *coarse, const struct event_list *list,
                        float *sums, struct error *err);
/* Of a large table, one fixed sample of the pairs stands for all. */
int coarse_events_sum_pairs(const struct coarse_events *coarse, struct term *term, float *sums,
                            struct error *err);

/* Overwrites the background's sums from a term that has values only for the events. It needs the
 * sums of the efficiency and the prompts. */
int coarse_events_spread(const struct coarse_events *coarse, const struct event_list *list,
                         struct term *term, const struct coarse_sums *sums, struct error *err);

/* What each takes on the device, for a list of so many events. */
int64_t coarse_events_bytes(const struct scanner *scanner, int64_t lines, int64_t events);
