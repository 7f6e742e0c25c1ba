#ifndef PETRECON_PROJECTORS_RAY_KERNELS_H
#define PETRECON_PROJECTORS_RAY_KERNELS_H

#include "core/parallel.h"
#include "projectors/ray_line.h"

struct ray_forward_args {
    struct ray_job job;
    const float *image;
    float *values;
};

PORTABLE void ray_forward_item(const struct ray_forward_args *args, int64_t i)
{
    if (args->job.rays.tof.bins == 0) {
        const struct joseph_ray ray = ray_of_line(&args->job, i);
        args->values[i] = joseph_forward(&ray, args->image);
    } else {
        const struct ray_line line = ray_tof_line(&args->job, i);
        joseph_forward_bins(&line.ray, &line.kernel, line.bins, args->image,
                            args->values + i * line.bins.count);
    }
}
PARALLEL_FOR(ray_forward)

struct ray_back_args {
    struct ray_job job;
    const float *values;
    struct accumulator into;
};

PORTABLE void ray_back_item(const struct ray_back_args *args, int64_t i)
{
    if (args->job.rays.tof.bins == 0) {
        const struct joseph_ray ray = ray_of_line(&args->job, i);
        joseph_back(&ray, args->values[i], &args->into);
        return;
    }
    const struct ray_line line = ray_tof_line(&args->job, i);
    if (line.bins.count == 1)
        joseph_back_event(&line.ray, &line.kernel, line.bins.first_centre_mm, args->values[i],
                          &args->into);
    else
        joseph_back_bins(&line.ray, &line.kernel, line.bins, args->values + i * line.bins.count,
                         &args->into);
}
PARALLEL_FOR(ray_back)

#endif
