/* The processes that share one reconstruction. Each projects its share of the data. */
#pragma once

#include "core/error.h"

/* All zeros means one process. Both functions replace values by their sum over the ranks. */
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
