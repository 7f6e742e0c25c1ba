#include "recon/study/postfilter.h"

#include "core/filter.h"
#include "core/pool.h"

int postfilter_download(struct backend *backend, const struct grid *grid, const double fwhm_mm[3],
                        const float *image, float *host, struct error *err)
{
    const int64_t voxels = grid_voxels(grid);

    if (fwhm_mm[0] + fwhm_mm[1] + fwhm_mm[2] == 0)
        return backend_download(backend, host, image, voxels, sizeof *host, err);

    struct pool pool = {.backend = backend};
    struct filter *filter = NULL;
    const bool on_host = !BACKEND_IS_CUDA(backend);
    float *smooth = on_host ? host : pool_alloc(&pool, voxels, sizeof *smooth, err);
    int rc = smooth ? filter_create(backend, grid, fwhm_mm, &filter, err) : -1;

    if (rc == 0)
        rc = filter_apply(filter, image, smooth, err);
    if (rc == 0 && !on_host)
        rc = backend_download(backend, host, smooth, voxels, sizeof *host, err);
    filter_destroy(filter);
    pool_release(&pool);
    return rc;
}

void attenuation_to_hounsfield(double water_per_mm, float *values, int64_t count)
{
#pragma omp parallel for
    for (int64_t i = 0; i < count; i++)
        values[i] = (float)(1000 * (values[i] / water_per_mm - 1));
}
