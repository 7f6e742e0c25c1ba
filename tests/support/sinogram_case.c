#include "tests/support/sinogram_case.h"

#include "core/backend_private.h"
#include "core/vector.h"

struct sinogram_case sinogram_case_of(struct fixture *f, const struct scanner *scanner,
                                      struct sinogram_binning binning, struct grid grid)
{
    struct sinogram_shape *shape = test_host(f, 1, sizeof *shape);
    struct sinogram_case c = {.backend = f->backend, .options = {.grid = grid}};

    assert_ok(f, sinogram_shape_from_binning(scanner, &binning, shape, &f->err));
    assert_ok(f, sinogram_lines_build(scanner, shape, LINES_PHYSICAL, &f->pool, &c.lines, &f->err));
    c.views = (struct view_range){0, 1, shape->views};
    return c;
}

struct sinogram_case sinogram_case_usual(struct fixture *f)
{
    const struct scanner scanner = {.rings = 9,
                                    .crystals_per_ring = 46,
                                    .radius_mm = 120,
                                    .ring_pitch_mm = 5.3,
                                    .view_offset_deg = 1.7};
    const struct grid grid = {{75, 53, 17}, {2.1f, 3.2f, 2.9f}, {-75.3f, -85.1f, -22.9f}};
    struct sinogram_case c =
        sinogram_case_of(f, &scanner, (struct sinogram_binning){1, 8, 1, 29}, grid);

    c.views = (struct view_range){1, 8, 3};
    return c;
}

struct tof sinogram_case_tof(int bins, double bin_ps, double fwhm_ps)
{
    return (struct tof){bins, (float)(bin_ps * TOF_MM_PER_PS),
                        (float)(fwhm_ps * TOF_MM_PER_PS / FWHM_PER_SIGMA), 3};
}

int64_t sinogram_case_values(const struct sinogram_case *c)
{
    return (int64_t)c->views.count * c->lines.tangential_bins * tof_slices(&c->options.tof) *
           c->lines.planes;
}

int64_t sinogram_case_voxels(const struct sinogram_case *c)
{
    return grid_voxels(&c->options.grid);
}

static struct sinogram_projector *create(struct fixture *f, const struct sinogram_case *c)
{
    struct sinogram_projector_options options = c->options;
    struct sinogram_projector *projector = NULL;

    options.lines = &c->lines;
    assert_ok(f, sinogram_projector_create(c->backend, &options, &projector, &f->err));
    return projector;
}

static int64_t held_bytes(struct fixture *f, const struct sinogram_case *c)
{
    const int64_t before = c->backend->used_bytes;
    struct sinogram_projector *projector = create(f, c);
    const int64_t bytes = c->backend->used_bytes - before;

    sinogram_projector_destroy(projector);
    return bytes;
}

/* A projector that uses sheets holds their geometry as well as the arrays of the rays. */
bool sinogram_case_uses_sheets(struct fixture *f, const struct sinogram_case *c)
{
    struct sinogram_case with_rays = *c;

    with_rays.options.plain_rays = true;
    return held_bytes(f, c) > held_bytes(f, &with_rays);
}

static int run(struct sinogram_projector *projector, const struct sinogram_case *c, bool forward,
               const float *from, float *to, struct error *err)
{
    if (c->gains.factors)
        return (forward ? sinogram_projector_forward_with : sinogram_projector_back_with)(
            projector, c->views, c->gains, from, to, err);
    return (forward ? sinogram_projector_forward : sinogram_projector_back)(projector, c->views,
                                                                            from, to, err);
}

static float *project(struct fixture *f, const struct sinogram_case *c, const float *input,
                      bool forward)
{
    const int64_t voxels = sinogram_case_voxels(c), values = sinogram_case_values(c);
    const int64_t count = forward ? values : voxels;
    struct sinogram_projector *projector = create(f, c);
    struct pool pool = {.backend = c->backend};
    struct error *err = &f->err;
    const float *from = pool_upload(&pool, input, forward ? voxels : values, sizeof *from, err);
    float *to = pool_alloc(&pool, count, sizeof *to, err),
          *host = test_host(f, count, sizeof *host);

    const bool failed = pool.failed || vector_fill(c->backend, count, to, forward ? NAN : 0, err) ||
                        run(projector, c, forward, from, to, err) ||
                        backend_download(c->backend, host, to, count, sizeof *host, err);
    sinogram_projector_destroy(projector);
    pool_release(&pool);
    assert_ok(f, failed);
    return host;
}

float *sinogram_case_forward(struct fixture *f, const struct sinogram_case *c, const float *image)
{
    return project(f, c, image, true);
}

float *sinogram_case_back(struct fixture *f, const struct sinogram_case *c, const float *values)
{
    return project(f, c, values, false);
}
