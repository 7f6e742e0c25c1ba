/* Projections that STIR 6.3.1 made with libparallelproj 1.10.2. */
#include "tests/support/sinogram_case.h"

#include "app/formats/volume.h"
#include "core/placement.h"
#include "core/vector.h"
#include "tests/support/formats.h"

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
    assert_ok(f, open_sinogram_at(path, &header.scanner, SINOGRAM_PROMPTS, &file, &f->err));
    assert_ok(f, sinogram_lines_build(&header.scanner, file->shape, LINES_STIR, &f->pool, &c->lines,
                                      &f->err));
    c->views = (struct view_range){0, 1, c->lines.views};
    c->options.tof = header.tof;
    c->options.tof.sigmas = 3;

    float *values = test_host(f, sinogram_case_values(c), sizeof *values);
    assert_ok(f, file->read_views(file, c->views, values, NULL, &f->err));
    file->close(file);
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

/* Through ones, a line measures its chord of the bore, and on average one step more. */
static void lines_stop_at_the_inner_radius(void **state)
{
    struct fixture *f = *state;
    const struct scanner scanner = {
        .rings = 1, .crystals_per_ring = 64, .radius_mm = 100, .depth_mm = 20, .ring_pitch_mm = 4};
    struct sinogram_shape *shape = test_host(f, 1, sizeof *shape);
    struct sinogram_case c = {.backend = f->backend,
                              .options.grid = {{251, 251, 1}, {1, 1, 4}, {-125, -125, 0}},
                              .views = {0, 1, 32}};

    assert_ok(f,
              sinogram_shape_from_binning(&scanner, &(struct sinogram_binning){1, 0, 1, 47}, shape,
                                          &f->err) ||
                  sinogram_lines_build(&scanner, shape, LINES_STIR, &f->pool, &c.lines, &f->err));
    const float *lengths_mm =
        sinogram_case_forward(f, &c, test_random(f, sinogram_case_voxels(&c), 1, 1, 1));
    for (int n = 0; n < 32 * 47; n++) {
        const double distance_mm = 120 * sin(M_PI * (n % 47 - 23) / 64);

        if (fabs(distance_mm) > 100)
            assert_that(lengths_mm[n] == 0);
        else
            assert_near(lengths_mm[n] - 1.2, 2 * sqrt(1e4 - distance_mm * distance_mm), 1.7);
    }
}

BACKEND_SUITE(TEST(lines_stop_at_the_inner_radius), TEST(span_1), TEST(span_3_with_mashed_views),
              TEST(time_of_flight))
