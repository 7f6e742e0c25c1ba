#include "recon/simulation/subject.h"

#include "projectors/ct/forward.h"
#include "recon/corrections/attenuation.h"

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
