/* How a subset's views or events are cut into batches. The cuts never depend on the memory that
 * is free, so neither does the result. */
#pragma once

#include "core/backend.h"
#include "recon/model/ranks.h"

/* Items first, first + stride, ...: views or events. */
struct batch {
    int64_t first, stride, count;
};

/* Subset n holds the items with index mod subsets = n; a rank takes every ranks-th of those. */
struct batching {
    int64_t items;
    int subsets;
    int rank, ranks;
    int64_t most;   /* items in a batch */
    int per_subset; /* batches; some may be empty */
};

struct batching batching_of_views(const struct backend_info *device, int views, int64_t view_bins,
                                  int subsets, const struct ranks *ranks);
struct batching batching_of_events(int64_t events, int subsets, const struct ranks *ranks);

static inline int batching_count(const struct batching *batching)
{
    return batching->subsets * batching->per_subset;
}

/* Over all ranks. */
static inline int64_t batching_subset_items(const struct batching *batching, int subset)
{
    return divide_up(batching->items - subset, batching->subsets);
}

/* Batches are numbered subset by subset. */
struct batch batching_batch(const struct batching *batching, int index);
