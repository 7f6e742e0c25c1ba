/* A 64-bit fixed-point image to back-project into. Integer sums do not depend on the order of the
 * threads, so the result repeats bit for bit.
 *
 *     accumulator_begin(&accumulator, values, count, joseph_longest_step_mm(grid), err);
 *     ... kernels add accumulator_units(*accumulator.scale, amount) with accumulator_add ...
 *     accumulator_finish(&accumulator, image, err);
 *
 * Neither call waits for the device. */
#pragma once

#include "core/pool.h"

BEGIN_C_DECLS

/* An amount of 1 is 2^exponent units. That may exceed a float, so it is kept as two factors. */
struct accumulator_scale {
    int exponent;
    float factor[2]; /* NaN if the values were not finite */
};

/* Small enough to pass to a kernel by value; the arrays are on the device. */
struct accumulator {
    struct backend *backend;
    int64_t voxels;
    int64_t *sums; /* zero outside a begin and its finish */
    struct accumulator_scale *scale;
    double *partial_bounds;
};

/* The arrays belong to `pool`. */
int accumulator_build(struct pool *pool, int64_t voxels, struct accumulator *accumulator,
                      struct error *err);
int64_t accumulator_bytes(int64_t voxels);

/* Sets the scale for a projection in which each of the device's `values` gives any one voxel at
 * most its own magnitude times `largest_weight`. There is room for twice that. */
int accumulator_begin(const struct accumulator *accumulator, const float *values, int64_t count,
                      double largest_weight, struct error *err);

/* Adds the sums to `image` and clears them. If a value was not finite, every voxel becomes NaN. */
int accumulator_finish(const struct accumulator *accumulator, float *image, struct error *err);

/* The finest scale at which sums up to `bound` stay under 2^62 units. */
PORTABLE struct accumulator_scale accumulator_scale_of(double bound)
{
    struct accumulator_scale scale = {0, {NAN, NAN}};
    int bound_exponent = 0;

    if (!isfinite(bound))
        return scale;
    frexp(bound, &bound_exponent);
    scale.exponent = min_int(62 - bound_exponent, 254);
    scale.factor[0] = ldexpf(1, scale.exponent / 2);
    scale.factor[1] = ldexpf(1, scale.exponent - scale.exponent / 2);
    return scale;
}

/* Exact. Scale a value before weighting it, so that tiny and huge data behave like any other. */
PORTABLE float accumulator_units(struct accumulator_scale scale, float amount)
{
    return amount * scale.factor[0] * scale.factor[1];
}

PORTABLE void accumulator_add(int64_t *sum, float units)
{
    atomic_add_int64(sum, llrintf(units));
}

END_C_DECLS
