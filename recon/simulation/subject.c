#include "recon/simulation/subject.h"

#include "core/resample.h"
#include "projectors/ct/forward.h"
#include "recon/corrections/attenuation.h"
#include "recon/corrections/scatter/medium.h"

#include <string.h>

#define WATER_PER_MM 0.02
#define MAGNIFICATION 1.5

static double curve_at(const struct activity_curve *curve, double time_s)
{
    const double *times_s = curve->times_s, *values = curve->bq_per_ml;
    int low = 0, high = curve->count - 1;

    if (time_s <= times_s[low] || time_s >= times_s[high])
        return values[time_s <= times_s[low] ? low : high];
    while (high - low > 1) {
        const int middle = (low + high) / 2;

        *(times_s[middle] <= time_s ? &low : &high) = middle;
    }
    return values[low] +
           (values[high] - values[low]) * (time_s - times_s[low]) / (times_s[high] - times_s[low]);
}

double subject_mix_curves(const struct subject *subject, const double *weights, double time_s)
{
    double sum = weights[0];

    for (int n = 1; n < subject->source_count; n++)
        if (weights[n] > 0)
            sum += weights[n] * curve_at(&subject->curves[n], time_s);
    return sum;
}

struct grid subject_surrounding_grid(const struct subject *subject, double radius_mm)
{
    const double wanted_mm = radius_mm / 64;
    struct grid grid = subject->grid;

    for (int axis = 0; axis < 3; axis++) {
        const double low_mm = grid.origin_mm[axis] - grid.voxel_mm[axis] / 2;
        const double length_mm = (double)grid.size[axis] * grid.voxel_mm[axis];
        const int count = min_int(grid.size[axis], (int)ceil(length_mm / wanted_mm));
        const double voxel_mm = length_mm / count;
        const int overhang = axis == 2 ? (int)ceil(SCATTER_OVERHANG * radius_mm / voxel_mm) : 0;

        grid.size[axis] = count + 2 * overhang;
        grid.voxel_mm[axis] = (float)voxel_mm;
        grid.origin_mm[axis] = (float)(low_mm + (0.5 - overhang) * voxel_mm);
    }
    return grid;
}

/* Overwrites the planes of `coarse` that the subject has. */
static int put_within(const struct subject *subject, const float *fine, float *coarse,
                      float *scratch, struct error *err)
{
    const struct grid *grid = &subject->surroundings.grid;
    const struct affine_image image = affine_image_of_grid(&subject->grid, fine);
    const float low_mm = subject->grid.origin_mm[2] - subject->grid.voxel_mm[2] / 2;
    const int overhang = (int)ceilf((low_mm - grid->origin_mm[2]) / grid->voxel_mm[2]);

    if (resample(&image, grid, RESAMPLE_LINEAR, scratch, NULL, err))
        return -1;
    for (int64_t i = overhang; i < grid_voxels(grid); i += grid->size[2])
        memcpy(coarse + i, scratch + i, (size_t)(grid->size[2] - 2 * overhang) * sizeof *coarse);
    return 0;
}

int subject_surround(struct subject *subject, const struct subject *beyond,
                     const struct system_options *system, struct error *err)
{
    struct surroundings *around = &subject->surroundings;
    const int *size = subject->grid.size;
    struct pool pool = {0};
    float *seen = pool_host(&pool, grid_voxels(&subject->grid), sizeof *seen, err);
    float *scratch = pool_host(&pool, grid_voxels(&beyond->grid), sizeof *scratch, err);

    around->grid = beyond->grid;
    around->mu_per_cm = beyond->mu_per_cm;

    int rc =
        pool.failed ? -1 : put_within(subject, subject->mu_per_cm, around->mu_per_cm, scratch, err);
    for (int n = 0; n < subject->source_count && rc == 0; n++) {
        for (int64_t column = 0; column < (int64_t)size[0] * size[1]; column++)
            if (system_sees_column(system, (int)(column / size[1]), (int)(column % size[1])))
                memcpy(seen + column * size[2], subject->sources[n] + column * size[2],
                       (size_t)size[2] * sizeof *seen);
        around->sources[n] = beyond->sources[n];
        rc = put_within(subject, seen, around->sources[n], scratch, err);
    }
    pool_release(&pool);
    return rc;
}

/* A full turn that sees the grid's whole cylinder, with pixels as fine as its voxels. */
static struct simulated_ct ct_for_grid(const struct grid *grid)
{
    double half_mm[3] = {0};

    for (int axis = 0; axis < 3; axis++)
        half_mm[axis] = fmaxf(-grid_position_mm(grid, axis, -1),
                              grid_position_mm(grid, axis, grid->size[axis]));
    const double radius_mm = fmax(half_mm[0], half_mm[1]), source_mm = ceil(5 * radius_mm);
    const double pitch_mm = fminf(grid->voxel_mm[0], grid->voxel_mm[1]);
    const int columns = (int)ceil(2 * source_mm * tan(asin(radius_mm / source_mm)) / pitch_mm);
    const int rows =
        (int)ceil(2 * half_mm[2] * source_mm / (source_mm - radius_mm) / grid->voxel_mm[2]);

    return (struct simulated_ct){
        {CT_BEAM_CONE, columns, rows, columns * 3 / 2, NULL},
        {{MAGNIFICATION * pitch_mm, MAGNIFICATION * grid->voxel_mm[2]},
         0.5 * (columns - 1),
         0.5 * (rows - 1),
         source_mm,
         MAGNIFICATION * source_mm},
        WATER_PER_MM,
        NULL,
    };
}

int subject_scan_ct(const struct grid *grid, float *mu_per_cm, struct pool *pool,
                    struct simulated_ct *ct, struct error *err)
{
    *ct = ct_for_grid(grid);

    struct ct_geometry *geometry = &ct->geometry;
    const int64_t pixels = ct_view_pixels(geometry) * geometry->view_count;
    struct ct_view *views = pool_host(pool, geometry->view_count, sizeof *views, err);

    if (!views)
        return -1;
    for (int n = 0; n < geometry->view_count; n++)
        views[n] = ct_orbit_view(geometry, &ct->orbit, 2 * M_PI * n / geometry->view_count);
    for (int64_t i = 0; i < grid_voxels(grid); i++)
        mu_per_cm[i] = (float)(WATER_PER_MM * (1 + hounsfield_of_mu_per_cm(mu_per_cm[i]) / 1000));
    geometry->views = pool_upload(pool, views, geometry->view_count, sizeof *views, err);
    ct->projections = pool_host(pool, pixels, sizeof(float), err);

    const float *per_mm = pool_upload(pool, mu_per_cm, grid_voxels(grid), sizeof(float), err);
    float *sums = pool_alloc(pool, pixels, sizeof *sums, err);
    if (pool->failed || ct_forward(pool->backend, geometry, grid, per_mm, sums, err))
        return -1;
    return backend_download(pool->backend, ct->projections, sums, pixels, sizeof *sums, err);
}
