#ifndef PETRECON_RECON_SOLVERS_SVRG_KERNELS_H
#define PETRECON_RECON_SOLVERS_SVRG_KERNELS_H

#include "core/parallel.h"

struct svrg_lift_args {
    float *image;
    const float *sensitivity;
    float least;
};

PORTABLE void svrg_lift_item(const struct svrg_lift_args *args, int64_t i)
{
    args->image[i] = args->sensitivity[i] > 0 ? fmaxf(args->image[i], args->least) : 0;
}
PARALLEL_FOR(svrg_lift)

struct svrg_estimate_args {
    float *scale, *data_curvature; /* the first comes as the smoothed image */
    const float *snapshot_sum, *sensitivity;
    float sensitivity_factor;
    float offset; /* lets a voxel leave zero */
};

/* EM's: the Hessian times the image is at most the back projection, which tends to S. */
PORTABLE void svrg_estimate_item(const struct svrg_estimate_args *args, int64_t i)
{
    const float sensitivity = args->sensitivity_factor * args->sensitivity[i];

    args->scale[i] = sensitivity > 0 ? args->scale[i] + args->offset : 0;
    args->data_curvature[i] = fmaxf(sensitivity, args->snapshot_sum[i]);
}
PARALLEL_FOR(svrg_estimate)

struct svrg_raise_args {
    float *values;
    const float *least;
    float factor; /* of `least` */
};

PORTABLE void svrg_raise_item(const struct svrg_raise_args *args, int64_t i)
{
    args->values[i] = fmaxf(args->values[i], args->factor * args->least[i]);
}
PARALLEL_FOR(svrg_raise)

struct svrg_step_args {
    float *image, *ahead;
    const float *back, *snapshot; /* of the subset; both NULL at the snapshot itself */
    const float *snapshot_sum, *sensitivity;
    const float *gradient, *curvature; /* of the penalty, at `ahead` */
    const float *scale, *data_curvature, *penalty_curvature;
    float subsets, sensitivity_factor;
    float step, momentum;
    float negligible; /* smaller values become zero, before they are denormal and slow */
};

/* A voxel falls by no more than 30 % at a time. Without a background, a line whose voxels all
 * reached zero at once would have counts that nothing explains, and no gradient to say so. */
PORTABLE float svrg_limit_fall(const struct svrg_step_args *args, float from, float to)
{
    const float value = fmaxf(to, 0.7f * from);

    return value > args->negligible ? value : 0;
}

PORTABLE void svrg_step_item(const struct svrg_step_args *args, int64_t i)
{
    const float sensitivity = args->sensitivity_factor * args->sensitivity[i];
    if (!(sensitivity > 0))
        return;

    const float sum = args->snapshot_sum[i], scale = args->scale[i];
    const float back = sum + (args->back ? args->subsets * (args->back[i] - args->snapshot[i]) : 0);
    /* The penalty's Hessian is at most twice its diagonal. Potentials that turn linear have none
     * across the noise, so that of the smoothed snapshot is the least that is taken. */
    const float curvature =
        args->data_curvature[i] + 2 * scale * fmaxf(args->curvature[i], args->penalty_curvature[i]);
    /* A line that expects next to nothing has a ratio without bound. */
    const float rise = fminf((back - sensitivity - args->gradient[i]) / curvature, 1);
    const float ahead = args->ahead[i];
    const float next = svrg_limit_fall(args, ahead, ahead + args->step * scale * rise);

    args->ahead[i] = svrg_limit_fall(args, next, next + args->momentum * (next - args->image[i]));
    args->image[i] = next;
}
PARALLEL_FOR(svrg_step)

struct svrg_distance_args {
    const float *a, *b; /* NULL for zeros in place of b */
    const float *weight;
};

PORTABLE double svrg_distance_item(const struct svrg_distance_args *args, int64_t i)
{
    const double difference = args->weight[i] * ((double)args->a[i] - (args->b ? args->b[i] : 0));

    return difference * difference;
}
PARALLEL_SUM(svrg_distance)

struct svrg_remainder_args {
    const float *image, *before; /* with NULL for `before`, the sum is the image's squared norm */
    const float *sensitivity, *scale, *data_curvature, *penalty_curvature;
    float sensitivity_factor;
    float gain;    /* the length of a pass, in plain steps */
    float ceiling; /* voxels above it count by their relative change */
};

/* A pass takes an error away at some rate, so the change over that rate is what is left. The
 * slowest errors are the smooth ones, which only the data hold, or the fine ones, which little but
 * the penalty holds. */
PORTABLE double svrg_remainder_item(const struct svrg_remainder_args *args, int64_t i)
{
    const float sensitivity = args->sensitivity_factor * args->sensitivity[i];
    if (!(sensitivity > 0))
        return 0;

    const float penalty = args->scale[i] * args->penalty_curvature[i], value = args->image[i];
    const float weakest = fminf(sensitivity, penalty + 3e-4f * sensitivity);
    const float rate = fminf(args->gain * weakest / (args->data_curvature[i] + 2 * penalty), 0.5f);
    const double weight = (double)sensitivity / fmaxf(value, args->ceiling);
    const double term = weight * (args->before ? (value - args->before[i]) / rate : value);

    return term * term;
}
PARALLEL_SUM(svrg_remainder)

#endif
