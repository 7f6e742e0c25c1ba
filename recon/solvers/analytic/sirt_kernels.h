#ifndef PETRECON_RECON_SOLVERS_ANALYTIC_SIRT_KERNELS_H
#define PETRECON_RECON_SOLVERS_ANALYTIC_SIRT_KERNELS_H

#include "core/parallel.h"

struct sirt_invert_args {
    float *values;
    float least; /* a value up to this becomes 0 */
};

PORTABLE void sirt_invert_item(const struct sirt_invert_args *args, int64_t i)
{
    args->values[i] = args->values[i] > args->least ? 1 / args->values[i] : 0;
}
PARALLEL_FOR(sirt_invert)

/* Turns projections into weighted residuals, and sums the weighted squares. */
struct sirt_compare_args {
    float *values;
    const float *measured, *weights;
};

PORTABLE double sirt_compare_item(const struct sirt_compare_args *args, int64_t i)
{
    const float difference = args->measured[i] - args->values[i];

    args->values[i] = difference * args->weights[i];
    return (double)difference * args->values[i];
}
PARALLEL_SUM(sirt_compare)

struct sirt_update_args {
    float *image;
    const float *update, *weights;
    float lowest;
};

PORTABLE void sirt_update_item(const struct sirt_update_args *args, int64_t i)
{
    const float value = args->image[i] + args->update[i] * args->weights[i];

    args->image[i] = value < args->lowest ? args->lowest : value;
}
PARALLEL_FOR(sirt_update)

#endif
