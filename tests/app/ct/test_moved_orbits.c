/* Vectors in a patient's coordinates, whose origin is not where the orbit has its centre. */
#include "app/io/placement.h"
#include "tests/app/ct/running.h"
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

    assert_memory_equal(volume.size, ((int[]){COLUMNS, COLUMNS, ROWS}), sizeof volume.size);
    assert_float_equal(placed.grid.voxel_mm[0], 1, 1e-4);
    placement_to_image(&placed, &volume, 0, image);
    for (int axis = 0; axis < 3; axis++)
        placed.grid.origin_mm[axis] -= (float)centre_mm[axis];
    spheres_check(&placed.grid, image, 0.02, 0.2);
}

SUITE(TEST(the_default_image_follows_the_orbit))
