#ifndef PETRECON_RECON_SVRG_KERNELS_H
#define PETRECON_RECON_SVRG_KERNELS_H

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

struct svrg_step_args {
    float *image, *ahead;
    const float *back, *snapshot; /* of the subset; both NULL at the snapshot itself */
    const float *snapshot_sum, *sensitivity;
    const float *gradient, *curvature; /* of the penalty, at `ahead` */
    const float *smooth, *smooth_curvature;
    float subsets, sensitivity_factor;
    float step, momentum;
    float offset;     /* of `smooth`, so that a voxel can leave zero */
    float negligible; /* smaller values become zero, before they are denormal and slow */
};

/* A voxel falls to no less than a quarter at a time. Without a background, a line whose voxels all
 * reached zero at once would have counts that nothing explains, and no gradient to say so. */
PORTABLE float svrg_limit_fall(const struct svrg_step_args *args, float from, float to)
{
    const float value = fmaxf(to, 0.25f * from);

    return value > args->negligible ? value : 0;
}

PORTABLE void svrg_step_item(const struct svrg_step_args *args, int64_t i)
{
    const float sensitivity = args->sensitivity_factor * args->sensitivity[i];
    if (!(sensitivity > 0))
        return;

    const float sum = args->snapshot_sum[i], scale = args->smooth[i] + args->offset;
    const float back = sum + (args->back ? args->subsets * (args->back[i] - args->snapshot[i]) : 0);
    /* The data's curvature is at most back / x, and the penalty's twice its diagonal. Potentials
     * that turn linear have none across the noise, so the smooth image's is the least taken. */
    const float curvature =
        fmaxf(sensitivity, sum) + 2 * scale * fmaxf(args->curvature[i], args->smooth_curvature[i]);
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
};

PORTABLE double svrg_distance_item(const struct svrg_distance_args *args, int64_t i)
{
    const double difference = (double)args->a[i] - (args->b ? args->b[i] : 0);

    return difference * difference;
}
PARALLEL_SUM(svrg_distance)

#endif
