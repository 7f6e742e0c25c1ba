#ifndef PETRECON_RECON_SOLVERS_OSEM_KERNELS_H
#define PETRECON_RECON_SOLVERS_OSEM_KERNELS_H

#include "core/parallel.h"

struct em_update_args {
    float *image;
    const float *back, *sensitivity;
    const float *gradient; /* of the penalty, or NULL */
    float sensitivity_factor, gradient_factor;
    float unseen_factor; /* for voxels that this subset does not reach */
};

/* Counts the voxels whose denominator was held. */
PORTABLE double em_update_item(const struct em_update_args *args, int64_t i)
{
    const float value = args->image[i];
    if (value == 0)
        return 0;

    const float sensitivity = args->sensitivity_factor * args->sensitivity[i];
    if (!(sensitivity > 0)) {
        args->image[i] = value * args->unseen_factor;
        return 0;
    }
    const float late =
        sensitivity + (args->gradient ? args->gradient_factor * args->gradient[i] : 0);
    const float low = 0.1f * sensitivity, high = 10 * sensitivity;
    const float held = late > low ? (late < high ? late : high) : low;
    args->image[i] = value * (args->back[i] / held);
    return held != late;
}
PARALLEL_SUM(em_update)

struct drop_unseen_args {
    float *image;
    const float *sensitivity;
};

PORTABLE void drop_unseen_item(const struct drop_unseen_args *args, int64_t i)
{
    if (!(args->sensitivity[i] > 0))
        args->image[i] = 0;
}
PARALLEL_FOR(drop_unseen)

struct weigh_above_args {
    const float *image, *weight; /* NULL for weights of 1 */
    float threshold;
    bool times_image;
};

PORTABLE double weigh_above_item(const struct weigh_above_args *args, int64_t i)
{
    if (!(args->image[i] >= args->threshold))
        return 0;

    const double weight = args->weight ? args->weight[i] : 1;
    return args->times_image ? weight * args->image[i] : weight;
}
PARALLEL_SUM(weigh_above)

#endif
