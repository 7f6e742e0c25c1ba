#include "recon/data/bands.h"

#include "core/vector.h"
#include "projectors/sinogram_projector.h"
#include "recon/data/bands_kernels.h"

enum {
    POLLED_VALUES = 1 << 16
};

/* The accumulator gives the sum of the magnitudes 62 bits, so a value at the floor has about 18. */
static const double floor_per_sum = 0x1p-44;

/* Finds the floor under the band's ceiling. It is 0 for the last band. */
static int find_floor(struct backend *backend, int64_t count, struct band *band, struct error *err)
{
    const int64_t stride = count / POLLED_VALUES | 1;
    double sum = 0, votes = 0;

    if (sum_band_run(backend, count, &(struct sum_band_args){*band}, &sum, err))
        return -1;
    band->floor = isfinite(sum) ? (float)(floor_per_sum * sum) : 0;
    if (poll_band_run(backend, divide_up(count, stride), &(struct poll_band_args){*band, stride},
                      &votes, err))
        return -1;
    if (votes <= 0)
        band->floor = 0;
    return 0;
}

static int add_bands(struct data_operator *op, int subset, struct band band, struct pool *pool,
                     int64_t voxels, float *image, struct error *err)
{
    const int64_t count = operator_values(op, subset);
    float *values = pool_alloc(pool, count, sizeof *values, err);
    float *back = pool_alloc(pool, voxels, sizeof *back, err);

    if (pool->failed || backend_zero(pool->backend, image, voxels, sizeof *image, err))
        return -1;
    for (;;) {
        if (copy_band_run(pool->backend, count, &(struct copy_band_args){band, values}, err) ||
            operator_back(op, subset, values, back, err) ||
            vector_add(pool->backend, voxels, image, 1, back, err))
            return -1;
        if (band.floor == 0)
            return 0;
        band.ceiling = band.floor;
        if (find_floor(pool->backend, count, &band, err))
            return -1;
    }
}

int bands_back(struct data_operator *op, const struct measurement *data, int subset,
               const float *values, float *image, struct error *err)
{
    struct pool pool = {.backend = data->system->backend};
    struct band band = {values, 0, INFINITY};
    const int64_t count = operator_values(op, subset);
    /* Sheets scale each chord on its own. */
    const bool has_one_unit =
        !data->by_views ||
        sinogram_projector_uses_rays(data->sinogram_projector,
                                     (struct view_range){0, 1, data->system->layout->shape.views});

    if (has_one_unit && count > 0 && find_floor(pool.backend, count, &band, err))
        return -1;
    if (band.floor == 0)
        return operator_back(op, subset, values, image, err);

    const int rc = add_bands(op, subset, band, &pool, data->system->voxels, image, err);
    pool_release(&pool);
    return rc;
}
