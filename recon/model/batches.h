/* How a subset's views or events are cut into batches. The cuts never depend on the memory that
 * is free, so neither does the result. */
#pragma once

#include "core/backend.h"

/* The processes that share one reconstruction. Each projects its share of the data. All zeros means
 * one process. Both functions replace values by their sum over the ranks. */
struct ranks {
    int index, count;
    int (*sum_image)(void *context, float *device_image, int64_t voxels, struct error *err);
    int (*sum_numbers)(void *context, double *numbers, int count, struct error *err);
    void *context;
};

static inline int ranks_count(const struct ranks *ranks)
{
    return max_int(1, ranks->count);
}

static inline int ranks_sum_image(const struct ranks *ranks, float *image, int64_t voxels,
                                  struct error *err)
{
    return ranks->count > 1 ? ranks->sum_image(ranks->context, image, voxels, err) : 0;
}

static inline int ranks_sum_numbers(const struct ranks *ranks, double *numbers, int count,
                                    struct error *err)
{
    return ranks->count > 1 ? ranks->sum_numbers(ranks->context, numbers, count, err) : 0;
}

/* What a measurement needs to serve recon/data/operator.h. Solvers leave it zeroed. */
struct operator_needs {
    bool keeps_factors;
    int64_t batch_events; /* fewer batches project faster, but cannot be streamed as well */
};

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
/* The same with up to `most` events in a batch; 0 for the usual. */
struct batching batching_of_events_up_to(int64_t events, int64_t most, int subsets,
                                         const struct ranks *ranks);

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
