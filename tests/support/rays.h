/* Lines for the tests of the ray projector and of what is built on it. */
#pragma once

#include "projectors/rays/ray_projector.h"
#include "tests/support/suite.h"

enum test_ray_kind {
    TEST_NON_TOF,
    TEST_TOF_SINOGRAM,
    TEST_TOF_EVENTS,
    TEST_RAY_KINDS
};

/* Odd, unequal sizes and voxels, off the centre: about 80 mm each way. */
struct grid test_ray_grid(void);

/* Seeded lines in all directions, on the host. Some miss that grid and some end inside it. With
 * `per_line`, each has its own sigma and offset. */
struct rays test_random_rays(struct fixture *f, int64_t count, enum test_ray_kind kind,
                             bool per_line);

static inline int64_t test_ray_values(const struct rays *rays)
{
    return rays->count * rays_values_per_line(rays);
}

/* A copy whose arrays belong to `pool`, on its backend. */
struct rays test_upload_rays(struct fixture *f, struct pool *pool, const struct rays *rays);

/* Project on `backend`. All arrays are on the host; back projection starts from zeros. */
float *test_forward_rays(struct fixture *f, struct backend *backend, const struct grid *grid,
                         const struct rays *rays, const float *image);
float *test_back_rays(struct fixture *f, struct backend *backend, const struct grid *grid,
                      const struct rays *rays, const float *values);
