/* Projections that STIR 6.3.1 made with libparallelproj 1.10.2. */
#include "tests/support/sinogram_case.h"

#include "app/io/placement.h"
#include "app/io/sinogram_file.h"
#include "core/vector.h"

static float *read_image(struct fixture *f, const char *path, struct grid *grid)
{
    struct volume volume;

    assert_ok(f, volume_read(path, &volume, &f->err));
    const struct placed_volume placed = placement_locate(&(struct placement){0}, &volume, false);
    float *image = test_host(f, volume_voxels(&volume), sizeof *image);
    placement_to_image(&placed, &volume, 0, image);
    volume_release(&volume);
    *grid = placed.grid;
    return image;
}

/* Also sets the case's lines, views and TOF bins. */
static float *read_sinogram(struct fixture *f, const char *path, struct sinogram_case *c)
{
    struct scan_header header;
    struct sinogram_file *file = NULL;

    assert_ok(f, scan_header_read(path, &header, &f->err));
    assert_ok(f, sinogram_file_open(path, &header.scanner, SINOGRAM_PROMPTS, &file, &f->err));
    assert_ok(f, sinogram_lines_build(&header.scanner, sinogram_file_shape(file), LINES_STIR,
                                      &f->pool, &c->lines, &f->err));
    c->views = (struct view_range){0, 1, c->lines.views};
    c->options.tof = header.tof;
    c->options.tof.sigmas = 3;

    float *values = test_host(f, sinogram_case_values(c), sizeof *values);
    assert_ok(f, sinogram_file_read_views(file, c->views, values, NULL, &f->err));
    sinogram_file_close(file);
    return values;
}

static void assert_matches_stir(struct fixture *f, const char *name, double tolerance)
{
    const char *folder = test_data_path(f, test_format(f, "stir-reference/synthetic/%s", name));
    struct sinogram_case c = {.backend = f->backend};
    struct grid *grid = &c.options.grid;
    const float *phantom = read_image(f, test_format(f, "%s/phantom.hv", folder), grid);
    const float *disc = read_image(f, test_format(f, "%s/initial.hv", folder), grid);
    const float *their_back = read_image(f, test_format(f, "%s/backprojection.hv", folder), grid);
    const float *their_forward = read_sinogram(f, test_format(f, "%s/forward.hs", folder), &c);
    const float *prompts = read_sinogram(f, test_format(f, "%s/prompts.hs", folder), &c);
    const int64_t count = sinogram_case_values(&c), voxels = grid_voxels(grid);
    float *forward = sinogram_case_forward(f, &c, phantom),
          *back = sinogram_case_back(f, &c, prompts);

    /* STIR measures lengths in x voxels, and keeps only a disc of the image. */
    assert_ok(f, vector_scale(f->cpu, count, forward, 1 / grid->voxel_mm[0], &f->err) ||
                     vector_scale(f->cpu, voxels, back, 1 / grid->voxel_mm[0], &f->err) ||
                     vector_multiply(f->cpu, voxels, back, disc, &f->err));
    assert_at_most(test_relative_l2(forward, their_forward, count), tolerance);
    assert_at_most(test_relative_l2(back, their_back, voxels), tolerance);
}

static void span_1(void **state)
{
    assert_matches_stir(*state, "span1", 2e-5);
}

static void span_3_with_mashed_views(void **state)
{
    assert_matches_stir(*state, "span3-mash2", 2e-5);
}

/* The two cut the TOF weight off at different distances. */
static void time_of_flight(void **state)
{
    assert_matches_stir(*state, "tof", 5e-4);
}

BACKEND_SUITE(TEST(span_1), TEST(span_3_with_mashed_views), TEST(time_of_flight))
