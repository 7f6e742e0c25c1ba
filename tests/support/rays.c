#include "tests/support/rays.h"

#include "core/vector.h"

struct grid test_ray_grid(void)
{
    return (struct grid){{37, 29, 23}, {2.1f, 2.7f, 3.4f}, {-35.2f, -40.3f, -33.9f}};
}

struct rays test_random_rays(struct fixture *f, int64_t count, enum test_ray_kind kind,
                             bool per_line)
{
    struct rays rays = {.count = count,
                        .first_mm = test_random(f, 3 * count, 11, -70, 70),
                        .second_mm = test_random(f, 3 * count, 12, -70, 70)};

    if (kind == TEST_NON_TOF)
        return rays;
    rays.tof = (struct tof){.bins = 13, .bin_mm = 9.3f, .sigma_mm = 8.1f, .sigmas = 3};
    if (per_line) {
        rays.line_sigma_mm = test_random(f, count, 13, 4, 14);
        rays.line_offset_mm = test_random(f, count, 14, -12, 12);
    } else {
        rays.offset_mm = 2.6f;
    }
    if (kind == TEST_TOF_EVENTS) {
        const float *draws = test_random(f, count, 15, -4.5f, 4.5f);
        int16_t *bins = test_host(f, count, sizeof *bins);
        for (int64_t i = 0; i < count; i++)
            bins[i] = (int16_t)lrintf(draws[i]);
        rays.tof_bin = bins;
    }
    return rays;
}

static void *upload(struct fixture *f, struct pool *pool, const void *host, int64_t count,
                    size_t item_bytes)
{
    void *device = host ? pool_upload(pool, host, count, item_bytes, &f->err) : NULL;

    assert_that(!pool->failed);
    return device;
}

struct rays test_upload_rays(struct fixture *f, struct pool *pool, const struct rays *rays)
{
    struct rays copy = *rays;

    copy.first_mm = upload(f, pool, rays->first_mm, rays->count, sizeof(float[3]));
    copy.second_mm = upload(f, pool, rays->second_mm, rays->count, sizeof(float[3]));
    copy.tof_bin = upload(f, pool, rays->tof_bin, rays->count, sizeof(int16_t));
    copy.line_sigma_mm = upload(f, pool, rays->line_sigma_mm, rays->count, sizeof(float));
    copy.line_offset_mm = upload(f, pool, rays->line_offset_mm, rays->count, sizeof(float));
    return copy;
}

static float *download_and_release(struct fixture *f, struct pool *pool, const float *device,
                                   int64_t count)
{
    float *host = test_host(f, count, sizeof *host);

    assert_ok(f, backend_download(pool->backend, host, device, count, sizeof *host, &f->err));
    pool_release(pool);
    return host;
}

float *test_forward_rays(struct fixture *f, struct backend *backend, const struct grid *grid,
                         const struct rays *rays, const float *image)
{
    struct pool pool = {.backend = backend};
    const struct rays lines = test_upload_rays(f, &pool, rays);
    const int64_t count = test_ray_values(rays);
    float *values = pool_alloc(&pool, count, sizeof *values, &f->err);

    image = upload(f, &pool, image, grid_voxels(grid), sizeof *image);
    assert_ok(f, vector_fill(backend, count, values, NAN, &f->err));
    assert_ok(f, rays_forward(backend, grid, &lines, image, values, &f->err));
    return download_and_release(f, &pool, values, count);
}

float *test_back_rays(struct fixture *f, struct backend *backend, const struct grid *grid,
                      const struct rays *rays, const float *values)
{
    struct pool pool = {.backend = backend};
    const struct rays lines = test_upload_rays(f, &pool, rays);
    float *image = pool_alloc(&pool, grid_voxels(grid), sizeof *image, &f->err);
    struct accumulator accumulator;

    values = upload(f, &pool, values, test_ray_values(rays), sizeof *values);
    assert_ok(f, accumulator_build(&pool, grid_voxels(grid), &accumulator, &f->err));
    assert_ok(f, rays_back(&accumulator, grid, &lines, values, image, &f->err));
    return download_and_release(f, &pool, image, grid_voxels(grid));
}
