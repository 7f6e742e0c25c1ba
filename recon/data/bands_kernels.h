#ifndef PETRECON_RECON_DATA_BANDS_KERNELS_H
#define PETRECON_RECON_DATA_BANDS_KERNELS_H

#include "core/parallel.h"

/* The values whose magnitude is at least `floor`, and under `ceiling`. */
struct band {
    const float *values;
    float floor, ceiling;
};

struct sum_band_args {
    struct band band;
};

/* Ignores the floor. A value that is not finite makes the sum so. */
PORTABLE double sum_band_item(const struct sum_band_args *args, int64_t i)
{
    const float magnitude = fabsf(args->band.values[i]);

    return magnitude < args->band.ceiling ? magnitude : 0 * magnitude;
}
PARALLEL_SUM(sum_band)

struct poll_band_args {
    struct band band;
    int64_t stride;
};

/* The sum is positive if over a hundredth of the sampled values, zeros aside, are under the floor.
 */
PORTABLE double poll_band_item(const struct poll_band_args *args, int64_t i)
{
    const float magnitude = fabsf(args->band.values[i * args->stride]);

    if (magnitude == 0 || magnitude >= args->band.ceiling)
        return 0;
    return magnitude < args->band.floor ? 99 : -1;
}
PARALLEL_SUM(poll_band)

struct copy_band_args {
    struct band band;
    float *to;
};

PORTABLE void copy_band_item(const struct copy_band_args *args, int64_t i)
{
    const float value = args->band.values[i], magnitude = fabsf(value);

    args->to[i] = magnitude >= args->band.floor && magnitude < args->band.ceiling ? value : 0;
}
PARALLEL_FOR(copy_band)

#endif
