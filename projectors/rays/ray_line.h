/* From a line of struct rays to the terms of joseph.h. */
#pragma once

#include "projectors/rays/joseph.h"
#include "projectors/rays/ray_projector.h"

enum ray_form {
    RAY_PLAIN,
    RAY_EVENT, /* or a sinogram of one bin */
    RAY_SINOGRAM,
};

/* What the lines of one projection share. */
struct ray_job {
    enum ray_form form;
    struct grid grid;
    struct rays rays;
    struct tof_kernel kernel; /* for rays.tof.sigma_mm */
};

struct ray_line {
    struct joseph_ray ray;
    struct tof_kernel kernel;
    struct joseph_bins bins; /* an event has one */
};

PORTABLE struct tof_kernel ray_kernel_of(enum ray_rule rule, const struct tof *tof)
{
    if (rule == RAY_RULE_PETRECON)
        return tof_kernel_of(tof);

    /* parallelproj 1 does not round the cut-off to bins, and takes its gain from the Gaussian. */
    const float binned_sigma_mm =
        sqrtf(tof->sigma_mm * tof->sigma_mm + tof->bin_mm * tof->bin_mm / 12);
    const struct tof_kernel kernel = {tof->bin_mm, tof->sigma_mm, tof->sigmas * binned_sigma_mm,
                                      1 / erff(tof->sigmas * (float)M_SQRT1_2)};
    return kernel;
}

/* parallelproj 1 starts at the plane at or before the lower end, and stops short of the upper. */
PORTABLE struct joseph_ray ray_between_parallelproj_ends(const struct grid *grid,
                                                         const float *first_mm,
                                                         const float *second_mm)
{
    struct joseph_ray ray = joseph_line_of(grid, first_mm, second_mm);
    const float origin_mm = JOSEPH_PICK(grid->origin_mm, ray.axis);
    const float voxel_mm = JOSEPH_PICK(grid->voxel_mm, ray.axis);
    const float a = (first_mm[ray.axis] - origin_mm) / voxel_mm;
    const float b = (second_mm[ray.axis] - origin_mm) / voxel_mm;

    joseph_keep_planes(&ray, floorf(fminf(a, b)), ceilf(fmaxf(a, b)) - 1);
    return ray;
}

/* It rounds the TOF cut-off to planes in the same way, and leaves it where it would be without an
 * offset. A sinogram's weights also end one bin beyond the cut-off of the offset kernel. */
PORTABLE void ray_cut_like_parallelproj(struct ray_line *line, float offset_mm, bool is_sinogram)
{
    const float reach_mm = line->kernel.reach_mm, bound_mm = reach_mm + line->kernel.bin_mm;
    float low_mm = -offset_mm - reach_mm - fmaxf(line->ray.tof_step_mm, 0);
    float high_mm = -offset_mm + reach_mm - fminf(line->ray.tof_step_mm, 0);

    if (is_sinogram) {
        low_mm = fmaxf(low_mm, -bound_mm);
        high_mm = fminf(high_mm, bound_mm);
    }
    line->ray.cut_shift_mm = 0.5f * (high_mm + low_mm);
    line->kernel.reach_mm = 0.5f * (high_mm - low_mm);
}

PORTABLE struct joseph_ray ray_of_line(const struct ray_job *job, int64_t i)
{
    const float *first_mm = job->rays.first_mm + 3 * i, *second_mm = job->rays.second_mm + 3 * i;

    if (job->rays.rule == RAY_RULE_PARALLELPROJ_1)
        return ray_between_parallelproj_ends(&job->grid, first_mm, second_mm);
    return joseph_ray_of(&job->grid, first_mm, second_mm);
}

PORTABLE void ray_set_tof(struct ray_line *line, const struct rays *rays, enum ray_form form,
                          int64_t i)
{
    const float offset_mm = rays->line_offset_mm ? rays->line_offset_mm[i] : rays->offset_mm;
    struct tof tof = rays->tof;

    if (rays->line_sigma_mm)
        tof.sigma_mm = rays->line_sigma_mm[i];
    if (!tof_sigma_is_usable(tof.sigma_mm, tof.bin_mm) || !isfinite(offset_mm))
        line->ray.last = line->ray.first - 1;
    else if (rays->line_sigma_mm)
        line->kernel = ray_kernel_of(rays->rule, &tof);

    if (rays->rule == RAY_RULE_PARALLELPROJ_1) {
        const int central_bin = tof.bins / 2; /* also of an even number */
        line->bins.first_centre_mm = -(float)central_bin * tof.bin_mm;
        ray_cut_like_parallelproj(line, offset_mm, form == RAY_SINOGRAM);
    }
    if (rays->tof_bin) {
        line->bins.count = 1;
        line->bins.first_centre_mm = (float)rays->tof_bin[i] * tof.bin_mm;
    }
    line->bins.first_centre_mm += offset_mm;
}

/* As a constant, `form` specialises a kernel. */
PORTABLE struct ray_line ray_line_of(const struct ray_job *job, enum ray_form form, int64_t i)
{
    struct ray_line line = {ray_of_line(job, i), job->kernel, joseph_bins_of(&job->rays.tof, 1)};

    if (form != RAY_PLAIN)
        ray_set_tof(&line, &job->rays, form, i);
    return line;
}

/* Leaves out the planes that are beyond an event's reach. */
PORTABLE struct joseph_ray ray_weighted_part(const struct ray_line *line, enum ray_form form)
{
    if (form == RAY_EVENT)
        return joseph_within_reach(line->ray, &line->kernel, line->bins.first_centre_mm);
    return line->ray;
}
