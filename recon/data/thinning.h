/* Takes a share of the counts before anything else sees them, as a lower dose would. The share is
 * a struct holdout with a `replicate`. */
#pragma once

#include "recon/data/holdout.h"
#include "recon/model/term.h"

/* Each stream of counts of a scan, such as one bed's delayeds, is dealt on its own. */
struct holdout thinning_share(double fraction, int replicate, int seed, int stream);

/* Events on the host that know their numbers in the scan. `times_ms` may be NULL. */
struct numbered_events {
    int64_t count;
    void (*read)(const void *context, int64_t first, int64_t count, struct event *events,
                 int64_t *numbers, int32_t *times_ms);
    const void *context;
};

struct taken_events {
    int64_t count;
    struct event *events;
    int32_t *times_ms; /* NULL unless they were asked for */
};

/* The events keep their order, and belong to the pool. */
int thinning_take_events(const struct holdout *share, const struct numbered_events *source,
                         bool with_times, struct pool *pool, struct taken_events *taken,
                         struct error *err);

/* How many of a scan's first `count` events are taken. Unless `values` is NULL, it has one for each
 * of them, and those of the taken ones move to its front. */
int64_t thinning_compact(const struct holdout *share, int64_t count, float *values);

/* For a list whose rows are bins: replaces their counts by those that are taken. Values that are
 * not whole numbers are an input error. */
int thinning_deal_weights(const struct holdout *share, int64_t count, float *weights,
                          struct error *err);

/* Borrows `counts`. Values that are not whole numbers are an input error, unless `may_scale` lets
 * them be multiplied by the fraction. */
int thinned_term_create(struct term *counts, const struct holdout *share, bool may_scale,
                        struct term **out, struct error *err);
