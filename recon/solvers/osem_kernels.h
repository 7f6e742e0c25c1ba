#ifndef PETRECON_RECON_SOLVERS_OSEM_KERNELS_H
#define PETRECON_RECON_SOLVERS_OSEM_KERNELS_H

#include "core/parallel.h"

struct em_update_args {
    float *image;
    const float *back, *sensitivity;
    const float *gradient; /* of the penalty, or NULL */
    float sensitivity_factor, gradient_factor;
    float unseen_factor; /* for voxels that this subset does not reach */
    float least;         /* a falling value stops here, before it is denormal and slow */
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
    const float updated = value * (args->back[i] / held);
    args->image[i] = updated > 0 && updated < args->least ? args->least : updated;
    return held != late;
}
PARALLEL_SUM(em_update)

/* One step towards image * (sensitivity + gradient) = target, which is EM's with a penalty. */
struct damped_update_args {
    struct em_update_args em;
    float *target;          /* the array em.back, which the first step multiplies by the image */
    const float *curvature; /* the diagonal of the penalty's Hessian */
    bool is_first;
    float held_damping; /* if positive, the sum counts the voxels that are damped more than this */
};

/* This is OSL's step unless its divisor is raised. The Hessian is at most twice its diagonal, so
 * 1.25 times that keeps a chequered pattern from growing. Sums the image times what was added. */
PORTABLE double damped_update_item(const struct damped_update_args *args, int64_t i)
{
    const struct em_update_args *em = &args->em;
    const float value = em->image[i], sensitivity = em->sensitivity_factor * em->sensitivity[i];
    if (value == 0 || !(sensitivity > 0))
        return 0;

    const float target = args->is_first ? value * args->target[i] : args->target[i];
    const float late = sensitivity + em->gradient_factor * em->gradient[i];
    const float plain = fmaxf(late, 0.5f * sensitivity);
    const float divisor = fmaxf(plain, 1.25f * value * (em->gradient_factor * args->curvature[i]));

    args->target[i] = target;
    em->image[i] = target / divisor + value * (1 - late / divisor);
    if (args->held_damping > 0)
        return divisor > args->held_damping * sensitivity;
    return (double)value * (divisor - plain);
}
PARALLEL_SUM(damped_update)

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
