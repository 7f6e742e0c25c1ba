/* Less usual geometries: an orbit away from the origin, and a single row. */
#include "core/placement.h"
#include "tests/app/plan/ct/running.h"
#include "tests/support/rod.h"
#include "tests/support/spheres.h"

enum {
    COLUMNS = 66,
    ROWS = 50,
    VIEWS = 60,
};

static const double centre_mm[3] = {30, -150, 200};

static const char *moved_row(struct fixture *f, const struct ct_view *view)
{
    const double *vectors[] = {view->source_mm, view->centre_mm, view->column_step_mm,
                               view->row_step_mm};
    const char *text = "";

    for (int n = 0; n < 12; n++)
        text =
            test_format(f, "%s %.9g", text, vectors[n / 3][n % 3] + (n < 6 ? centre_mm[n % 3] : 0));
    return text;
}

static void the_default_image_follows_the_orbit(void **state)
{
    struct fixture *f = *state;
    const struct ct_orbit orbit = {{1.5, 1.35}, 33.25, 23, 200, 300};
    struct ct_geometry geometry = {CT_BEAM_CONE, COLUMNS, ROWS, VIEWS, NULL};
    const struct ct_view *views = spheres_orbit(f, &geometry, &orbit, 0, 4);
    const struct volume stack = {.size = {COLUMNS, ROWS, VIEWS},
                                 .frames = 1,
                                 .affine = {{1, 0, 0, 0}, {0, 1, 0, 0}, {0, 0, 1, 0}},
                                 .values = spheres_project(f, &geometry)};
    const char *text = "";

    for (int n = 0; n < VIEWS; n++)
        text = test_format(f, "%s%s\n", text, moved_row(f, &views[n]));
    test_write_volume(f, "projections.nii", &stack);
    test_write_text(f, "vectors.txt", text);
    test_write_text(f, "scan.cfg",
                    "ct = { projections = \"projections.nii\"; vectors = \"vectors.txt\"; };");

    const struct volume volume = run_to_image(f, "scan.cfg");
    struct placed_volume placed = placement_locate(NULL, &volume, false);
    float *image = test_host(f, volume_voxels(&volume), sizeof *image);

    /* At the rim, 33 mm nearer to the source, the rows cover 0.83 of their height at the axis. */
    assert_memory_equal(volume.size, ((int[]){COLUMNS, COLUMNS, 41}), sizeof volume.size);
    assert_float_equal(placed.grid.voxel_mm[0], 1, 1e-4);
    placement_to_image(&placed, &volume, 0, image);
    for (int axis = 0; axis < 3; axis++)
        placed.grid.origin_mm[axis] -= (float)centre_mm[axis];
    spheres_check(&placed.grid, image, 0.02, 0.2);
}

/* A long cylinder of 100 mm radius and 0.02 / mm, on few rows. */
static void every_slice_of_the_default_image_is_right(void **state)
{
    struct fixture *f = *state;
    const char *const options[] = {"", "--set recon.supersampling=2 --set image.voxel_mm=7",
                                   "--set ct.image_centre_mm=0,0,6"};
    struct volume stack = {
        .size = {48, 12, VIEWS}, .frames = 1, .affine = {{1, 0, 0, 0}, {0, 1, 0, 0}, {0, 0, 1, 0}}};

    stack.values = test_host(f, volume_voxels(&stack), sizeof(float));
    for (int64_t i = 0; i < volume_voxels(&stack); i++) {
        const double u = 10 * ((double)(i % 48) - 23.5), v = 10 * ((double)(i / 48 % 12) - 5.5);
        const double flat = hypot(1000, u), miss = 500 * u / flat;

        stack.values[i] = (float)(0.04 * sqrt(fmax(1e4 - miss * miss, 0)) * hypot(flat, v) / flat);
    }
    test_write_volume(f, "projections.nii", &stack);
    test_write_text(f, "scan.cfg",
                    "ct = { projections = \"projections.nii\"; arc_deg = 360; pixel_mm = 10;\n"
                    "       source_axis_mm = 500; source_detector_mm = 1000; };");
    for (int n = 0; n < COUNT_OF(options); n++) {
        const struct volume image = run_to_image(f, test_format(f, "scan.cfg %s", options[n]));

        assert_that(image.size[2] >= 5);
        for (int z = 0; z < image.size[2]; z++) {
            const struct rod slice = {{0, 0, image.affine[2][3] + z * image.affine[2][2]}, 90, 1};

            assert_near(test_rod_mean(&image, 0, slice), 0.02, 1e-4);
        }
    }
}

/* Writes scan.cfg and its projections, with the views along `view_axis`. */
static void write_fan(struct fixture *f, int view_axis)
{
    const struct ct_orbit orbit = {{1.5, 1.5}, 32.5, 0, 200, 300};
    struct ct_geometry geometry = {CT_BEAM_CONE, COLUMNS, 1, VIEWS, NULL};

    spheres_orbit(f, &geometry, &orbit, 0, 6);
    struct volume stack = {.size = {COLUMNS, 1, 1},
                           .frames = 1,
                           .affine = {{1, 0, 0, 0}, {0, 1, 0, 0}, {0, 0, 1, 0}},
                           .values = spheres_project(f, &geometry)};
    stack.size[view_axis] = VIEWS;
    test_write_volume(f, "projections.nii", &stack);
    test_write_text(f, "scan.cfg",
                    "ct = { projections = \"projections.nii\"; arc_deg = 360; pixel_mm = 1.5;\n"
                    "       source_axis_mm = 200; source_detector_mm = 300; };");
}

static double slice_sum(struct fixture *f, const char *setting)
{
    const struct volume image = run_to_image(f, test_format(f, "scan.cfg --set %s", setting));
    double sum = 0;

    assert_int_equal(image.size[2], 1);
    for (int64_t i = 0; i < volume_voxels(&image); i++)
        sum += image.values[i];
    return sum;
}

static void a_fan_beam_keeps_its_level_under_supersampling_and_filters(void **state)
{
    struct fixture *f = *state;

    write_fan(f, 2);
    const double plain = slice_sum(f, "recon.supersampling=1");
    assert_near(slice_sum(f, "recon.supersampling=2") / plain, 1, 0.01);
    assert_near(slice_sum(f, "output.filter_fwhm_mm=3") / plain, 1, 1e-4);
    assert_int_equal(run_to_image(f, "scan.cfg --set image.voxel_mm=0.5").size[2], 1);
}

/* The same projections are those of an object that does not change along the axis. */
static void a_row_off_the_sources_plane_gives_the_same_slice_at_its_own_height(void **state)
{
    struct fixture *f = *state;
    const char *algorithms[] = {"fdk", "sirt"};

    write_fan(f, 2);
    for (int n = 0; n < COUNT_OF(algorithms); n++) {
        const char *scan = test_format(f, "scan.cfg --set recon.algorithm=%s", algorithms[n]);
        const struct volume level = run_to_image(f, scan);
        const struct volume raised =
            run_to_image(f, test_format(f, "%s --set ct.central_row=-6", scan));

        assert_at_most(test_relative_l2(raised.values, level.values, volume_voxels(&level)), 1e-3);
        assert_near(raised.affine[2][3], 6, 1e-4);
    }
}

static void a_file_of_two_axes_is_a_sinogram(void **state)
{
    struct fixture *f = *state;

    write_fan(f, 2);
    const double stacked = slice_sum(f, "recon.algorithm=sirt");
    write_fan(f, 1);
    assert_that(slice_sum(f, "recon.algorithm=sirt") == stacked);
}

SUITE(TEST(every_slice_of_the_default_image_is_right),
      TEST(a_fan_beam_keeps_its_level_under_supersampling_and_filters),
      TEST(a_row_off_the_sources_plane_gives_the_same_slice_at_its_own_height),
      TEST(a_file_of_two_axes_is_a_sinogram), TEST(the_default_image_follows_the_orbit))
