/* Sinogram lines as rays of projectors/rays/joseph.h. */
#pragma once

#include "projectors/geometry/sinogram_lines.h"
#include "projectors/rays/joseph.h"

BEGIN_C_DECLS

struct sinogram_rays {
    struct grid grid;
    struct sinogram_lines lines; /* with its arrays on the device */
    struct tof tof;
    struct tof_kernel kernel;
    bool steep_only; /* leave out all lines but those whose dominant axis is z */
};

/* z dominates a line on this chord that rises so much or more. Ties go as in joseph_line_of. */
PORTABLE float sinogram_steep_rise_mm(const float xy_mm[4])
{
    const float x = fabsf(xy_mm[2] - xy_mm[0]), y = fabsf(xy_mm[3] - xy_mm[1]);

    return y >= x ? nextafterf(y, INFINITY) : x;
}

/* For a chord whose ends are equally far from the axis. As in STIR's projector, the samples begin
 * at the plane before the circle and stop short of its far side. */
PORTABLE void sinogram_stop_ray(const float xy_mm[4], float radius_mm, struct joseph_ray *ray)
{
    const float middle_mm = 0.5f * hypotf(xy_mm[0] + xy_mm[2], xy_mm[1] + xy_mm[3]);
    const float length_mm = hypotf(xy_mm[2] - xy_mm[0], xy_mm[3] - xy_mm[1]);
    const float inside_mm = 2 * sqrtf(radius_mm * radius_mm - middle_mm * middle_mm);
    const float half = ray->half_span * inside_mm / length_mm; /* NaN if the chord misses */

    joseph_keep_planes(ray, floorf(ray->middle - half), ceilf(ray->middle + half) - 1);
}

PORTABLE struct joseph_ray sinogram_ray_of(const struct grid *grid, float stop_radius_mm,
                                           const float xy_mm[4], const float z_mm[2])
{
    const float first_mm[3] = {xy_mm[0], xy_mm[1], z_mm[0]};
    const float second_mm[3] = {xy_mm[2], xy_mm[3], z_mm[1]};

    if (stop_radius_mm == 0)
        return joseph_ray_of(grid, first_mm, second_mm);

    struct joseph_ray ray = joseph_line_of(grid, first_mm, second_mm);
    sinogram_stop_ray(xy_mm, stop_radius_mm, &ray);
    return ray;
}

/* Whether a card with this much shared memory for a block can do what the next function does. */
bool sinogram_steep_cuda_fits(const struct grid *grid, int shared_bytes);
/* Back-projects the lines in which z dominates, without TOF, between an accumulator's begin and
 * finish: many times faster than ray by ray. */
int sinogram_steep_cuda_back(const struct sinogram_rays *rays, struct view_range views,
                             int shared_bytes, const float *values, const struct accumulator *into,
                             struct error *err);

END_C_DECLS
