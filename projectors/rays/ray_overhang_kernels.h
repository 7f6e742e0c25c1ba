/* In parallelproj 1, a sinogram's first and last bins are exempt, on their outer sides, from the
 * bound that ray_cut_like_parallelproj applies. These loops add what they gain. It is nothing
 * unless a line's offset or step exceeds a bin. */
#ifndef PETRECON_PROJECTORS_RAYS_RAY_OVERHANG_KERNELS_H
#define PETRECON_PROJECTORS_RAYS_RAY_OVERHANG_KERNELS_H

#include "core/parallel.h"
#include "projectors/rays/ray_line.h"

/* Line i, cut to what the first bin (side -1) or the last (+1) has beyond the bound. */
PORTABLE struct ray_line ray_overhang(const struct ray_job *job, int64_t i, int side)
{
    struct ray_line line = ray_line_of(job, RAY_EVENT, i);
    const float shift_mm = (float)side * line.ray.cut_shift_mm, reach_mm = line.kernel.reach_mm;
    const float bound_mm = reach_mm - line.ray.step_mm / 2 + line.kernel.bin_mm;
    const float inner_mm = fmaxf(shift_mm - reach_mm, bound_mm), outer_mm = shift_mm + reach_mm;

    line.ray.cut_shift_mm = (float)side * (outer_mm + inner_mm) / 2;
    line.kernel.reach_mm = (outer_mm - inner_mm) / 2;
    if (side > 0)
        line.bins.first_centre_mm += (float)(line.bins.count - 1) * line.kernel.bin_mm;
    return line;
}

PORTABLE int64_t ray_outer_bin(const struct ray_job *job, int64_t i, int side)
{
    return side > 0 ? (i + 1) * job->rays.tof.bins - 1 : i * job->rays.tof.bins;
}

struct ray_overhang_forward_args {
    struct ray_job job;
    const float *image;
    float *values;
};

PORTABLE void ray_overhang_forward_item(const struct ray_overhang_forward_args *args, int64_t i)
{
    for (int side = -1; side <= 1; side += 2) {
        const struct ray_line line = ray_overhang(&args->job, i, side);
        if (line.kernel.reach_mm > 0)
            args->values[ray_outer_bin(&args->job, i, side)] += joseph_forward_event(
                &line.ray, &line.kernel, line.bins.first_centre_mm, args->image);
    }
}
PARALLEL_FOR(ray_overhang_forward)

struct ray_overhang_back_args {
    struct ray_job job;
    const float *values;
    struct accumulator into;
};

PORTABLE void ray_overhang_back_item(const struct ray_overhang_back_args *args, int64_t i)
{
    for (int side = -1; side <= 1; side += 2) {
        const struct ray_line line = ray_overhang(&args->job, i, side);
        if (line.kernel.reach_mm > 0)
            joseph_back_event(&line.ray, &line.kernel, line.bins.first_centre_mm,
                              args->values[ray_outer_bin(&args->job, i, side)], &args->into);
    }
}
PARALLEL_FOR(ray_overhang_back)

#endif
