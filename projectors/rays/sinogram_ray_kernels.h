/* Sinogram lines traced one by one. */
#ifndef PETRECON_PROJECTORS_RAYS_SINOGRAM_RAY_KERNELS_H
#define PETRECON_PROJECTORS_RAYS_SINOGRAM_RAY_KERNELS_H

#include "core/parallel.h"
#include "projectors/rays/sinogram_rays.h"

/* Returns false if line i of the views is left out. `offset` is that of its first value. */
PORTABLE bool sinogram_ray(const struct sinogram_rays *rays, struct view_range views, int64_t i,
                           struct joseph_ray *ray, int64_t *offset)
{
    const struct sinogram_lines *lines = &rays->lines;
    const int chord = (int)(i / lines->planes), plane = (int)(i - (int64_t)chord * lines->planes);
    const float *xy_mm = lines->chord_mm[view_range_chord(views, lines->tangential_bins, chord)];
    const float *z_mm = lines->plane_mm[plane];

    if (rays->steep_only && !(fabsf(z_mm[1] - z_mm[0]) >= sinogram_steep_rise_mm(xy_mm)))
        return false;
    *ray = sinogram_ray_of(&rays->grid, lines->stop_radius_mm, xy_mm, z_mm);
    *offset = (int64_t)chord * tof_slices(&rays->tof) * lines->planes + plane;
    return true;
}

struct sinogram_ray_forward_args {
    struct sinogram_rays rays;
    struct view_range views;
    const float *image;
    float *values;
};

PORTABLE void sinogram_ray_forward_item(const struct sinogram_ray_forward_args *args, int64_t i)
{
    const struct sinogram_rays *rays = &args->rays;
    struct joseph_ray ray;
    int64_t offset;

    if (!sinogram_ray(rays, args->views, i, &ray, &offset))
        return;
    if (rays->tof.bins == 0)
        args->values[offset] = joseph_forward(&ray, args->image);
    else
        joseph_forward_bins(&ray, &rays->kernel, joseph_bins_of(&rays->tof, rays->lines.planes),
                            args->image, args->values + offset);
}
PARALLEL_FOR(sinogram_ray_forward)

struct sinogram_ray_back_args {
    struct sinogram_rays rays;
    struct view_range views;
    const float *values;
    struct accumulator into;
};

PORTABLE void sinogram_ray_back_item(const struct sinogram_ray_back_args *args, int64_t i)
{
    const struct sinogram_rays *rays = &args->rays;
    struct joseph_ray ray;
    int64_t offset;

    if (!sinogram_ray(rays, args->views, i, &ray, &offset))
        return;
    if (rays->tof.bins == 0)
        joseph_back(&ray, args->values[offset], &args->into);
    else
        joseph_back_bins(&ray, &rays->kernel, joseph_bins_of(&rays->tof, rays->lines.planes),
                         args->values + offset, &args->into);
}
PARALLEL_FOR(sinogram_ray_back)

#endif
