#ifndef PETRECON_PROJECTORS_RAYS_ACCUMULATOR_KERNELS_H
#define PETRECON_PROJECTORS_RAYS_ACCUMULATOR_KERNELS_H

#include "core/parallel.h"
#include "projectors/rays/accumulator.h"

struct accumulator_drain_args {
    int64_t *sums;
    const struct accumulator_scale *scale;
    float *image;
};

PORTABLE void accumulator_drain_item(const struct accumulator_drain_args *args, int64_t i)
{
    const float *factor = args->scale->factor;

    args->image[i] += (float)args->sums[i] * (1 / factor[0]) * (1 / factor[1]);
    args->sums[i] = 0;
}
PARALLEL_FOR(accumulator_drain)

#endif
