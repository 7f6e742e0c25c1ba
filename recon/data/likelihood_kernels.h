#ifndef PETRECON_RECON_DATA_LIKELIHOOD_KERNELS_H
#define PETRECON_RECON_DATA_LIKELIHOOD_KERNELS_H

#include "core/parallel.h"

/* The arrays of a struct measured, and the projection of the image. */
struct projected {
    const float *counts, *offset;
    float *values;
};

struct bin_fit {
    float counts;
    float expected; /* without the gain; 0 if the counts cannot be explained */
};

PORTABLE struct bin_fit projected_fit(const struct projected *bins, int64_t i)
{
    struct bin_fit fit = {bins->counts ? bins->counts[i] : 1, 0};

    /* Most bins of TOF data are empty, and then nothing else is read. */
    if (fit.counts == 0)
        return fit;

    const float offset = bins->offset ? bins->offset[i] : 0, expected = bins->values[i] + offset;
    if (offset < 0)
        fit.counts = 0;
    /* The bound only keeps the back projection within the range of a float. */
    else if (expected > 1e-32f * fit.counts)
        fit.expected = expected;
    return fit;
}

struct divide_counts_args {
    struct projected bins;
    float least_divisor;
};

/* Turns the projection into the ratio, and sums y log(expected). */
PORTABLE double divide_counts_item(const struct divide_counts_args *args, int64_t i)
{
    const struct bin_fit fit = projected_fit(&args->bins, i);

    args->bins.values[i] =
        fit.expected > 0 ? fit.counts / fmaxf(fit.expected, args->least_divisor) : 0;
    return fit.expected > 0 ? fit.counts * logf(fit.expected) : 0;
}
PARALLEL_SUM(divide_counts)

struct count_unexplained_args {
    struct projected bins;
};

PORTABLE double count_unexplained_item(const struct count_unexplained_args *args, int64_t i)
{
    const struct bin_fit fit = projected_fit(&args->bins, i);

    return fit.expected > 0 ? 0 : fit.counts;
}
PARALLEL_SUM(count_unexplained)

struct sum_unexplained_gains_args {
    struct projected bins;
    const float *factors;
    int row_values, factor_repeats; /* each row of factors serves so many rows of values */
    float scale;
};

/* Sums y log(gain) over the counts that cannot be explained. */
PORTABLE double sum_unexplained_gains_item(const struct sum_unexplained_gains_args *args, int64_t i)
{
    const struct bin_fit fit = projected_fit(&args->bins, i);

    if (fit.expected > 0 || fit.counts == 0)
        return 0;

    const int64_t row = i / args->row_values / args->factor_repeats;
    const float factor = args->factors[row * args->row_values + i % args->row_values];
    return factor > 0 ? fit.counts * logf(args->scale * factor) : 0;
}
PARALLEL_SUM(sum_unexplained_gains)

struct weigh_by_curvature_args {
    struct projected bins;
    const float *input;
    float least_divisor;
};

PORTABLE void weigh_by_curvature_item(const struct weigh_by_curvature_args *args, int64_t i)
{
    const struct bin_fit fit = projected_fit(&args->bins, i);
    const float divisor = fmaxf(fit.expected, args->least_divisor);
    const float weighted = fit.counts / divisor * (args->input[i] / divisor);

    args->bins.values[i] = fit.expected > 0 && fabsf(weighted) < 1e32f ? weighted : 0;
}
PARALLEL_FOR(weigh_by_curvature)

#endif
