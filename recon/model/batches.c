#include "recon/model/batches.h"

/* Enough to fill a GPU many times over; on the CPU, large arrays gain nothing. */
enum {
    CUDA_BATCH_BINS = 1 << 27,
    CPU_BATCH_BINS = 1 << 24,
    BATCH_EVENTS = 1 << 23,
    /* Even MLEM has this many batches, so that its data can be streamed in little memory. */
    FEWEST_BATCHES = 8,
    /* But a batch of fewer events costs more to launch than to project. */
    WORTHWHILE_EVENTS = 1 << 18,
};

static struct batching cut(int64_t items, int64_t least, int64_t limit, int subsets,
                           const struct ranks *ranks)
{
    struct batching batching = {items, subsets, ranks->index, ranks_count(ranks), 0, 0};
    const int64_t share = max_int64(1, divide_up(items, (int64_t)subsets * batching.ranks));

    batching.most = max_int64(min_int64(least, share), divide_up(share, divide_up(share, limit)));
    batching.per_subset = (int)divide_up(share, batching.most);
    return batching;
}

static int64_t usual_limit(int64_t items, int64_t limit)
{
    return max_int64(1, min_int64(limit, divide_up(items, FEWEST_BATCHES)));
}

struct batching batching_of_views(const struct backend_info *device, int views, int64_t view_bins,
                                  int subsets, const struct ranks *ranks)
{
    const int64_t bins = device->kind == BACKEND_CUDA ? CUDA_BATCH_BINS : CPU_BATCH_BINS;

    return cut(views, 1, usual_limit(views, bins / view_bins), subsets, ranks);
}

struct batching batching_of_events(int64_t events, int subsets, const struct ranks *ranks)
{
    return batching_of_events_up_to(events, 0, subsets, ranks);
}

struct batching batching_of_events_up_to(int64_t events, int64_t most, int subsets,
                                         const struct ranks *ranks)
{
    return cut(events, WORTHWHILE_EVENTS, most > 0 ? most : usual_limit(events, BATCH_EVENTS),
               subsets, ranks);
}

struct batch batching_batch(const struct batching *batching, int index)
{
    const int64_t stride = (int64_t)batching->subsets * batching->ranks;
    const int64_t first = index / batching->per_subset +
                          (int64_t)batching->subsets * batching->rank +
                          index % batching->per_subset * batching->most * stride;
    const int64_t left = divide_up(max_int64(0, batching->items - first), stride);

    return (struct batch){first, stride, min_int64(left, batching->most)};
}
