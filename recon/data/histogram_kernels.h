#ifndef PETRECON_RECON_DATA_HISTOGRAM_KERNELS_H
#define PETRECON_RECON_DATA_HISTOGRAM_KERNELS_H

#include "core/parallel.h"

#include <string.h>

struct count_in_bins_args {
    const uint32_t *bins; /* one for each event */
    uint32_t *counts;
};

PORTABLE void count_in_bins_item(const struct count_in_bins_args *args, int64_t i)
{
    atomic_add_uint32(&args->counts[args->bins[i]], 1);
}
PARALLEL_FOR(count_in_bins)

struct counts_to_floats_args {
    float *values; /* which hold uint32_t before */
};

PORTABLE void counts_to_floats_item(const struct counts_to_floats_args *args, int64_t i)
{
    uint32_t count;

    memcpy(&count, &args->values[i], sizeof count);
    if (count > 0)
        args->values[i] = (float)count;
}
PARALLEL_FOR(counts_to_floats)

#endif
