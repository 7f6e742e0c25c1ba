#include "core/resample.h"
#include "tests/support/suite.h"

static double ramp(const double mm[3])
{
    return 100 + mm[0] - 2 * mm[1] + 0.5 * mm[2];
}

static struct affine_image filled_with_ramp(struct fixture *f, struct affine_image volume)
{
    const struct grid indices = {.size = {volume.size[0], volume.size[1], volume.size[2]}};
    float *values = test_host(f, grid_voxels(&indices), sizeof *values);

    for (int64_t i = 0; i < grid_voxels(&indices); i++) {
        double mm[3];
        int v[3];

        grid_voxel(&indices, i, v);
        for (int axis = 0; axis < 3; axis++) {
            const double *row = volume.to_scanner_mm[axis];
            mm[axis] = row[0] * v[0] + row[1] * v[1] + row[2] * v[2] + row[3];
        }
        values[i] = (float)ramp(mm);
    }
    volume.values = values;
    return volume;
}

static void check_ramp(struct fixture *f, const struct affine_image *volume,
                       const struct grid *grid, double tolerance)
{
    float *image = test_host(f, grid_voxels(grid), sizeof *image);
    double covered = NAN;

    assert_ok(f, resample(volume, grid, RESAMPLE_LINEAR, image, &covered, &f->err));
    assert_that(covered == 1);
    for (int64_t i = 0; i < grid_voxels(grid); i++) {
        int v[3];

        grid_voxel(grid, i, v);
        const double mm[3] = {grid_position_mm(grid, 0, v[0]), grid_position_mm(grid, 1, v[1]),
                              grid_position_mm(grid, 2, v[2])};
        assert_near(image[i], ramp(mm), tolerance);
    }
}

static void swapped_and_flipped_axes_keep_their_own_grid(void **state)
{
    struct fixture *f = *state;
    const struct affine_image volume = filled_with_ramp(
        f,
        (struct affine_image){{5, 7, 4}, {{0, -2.1, 0, 9}, {0, 0, 3, -4}, {-1.3, 0, 0, 20}}, NULL});
    struct grid grid;

    assert_ok(f, resample_own_grid(&volume, &grid, &f->err));
    assert_memory_equal(grid.size, ((int[]){7, 4, 5}), sizeof grid.size);
    assert_near(grid.voxel_mm[0], 2.1, 1e-6);
    assert_near(grid.origin_mm[2], 14.8, 1e-5);
    check_ramp(f, &volume, &grid, 2e-5);
}

static void an_oblique_volume_is_interpolated_and_keeps_its_sum(void **state)
{
    struct fixture *f = *state;
    const struct affine_image volume = filled_with_ramp(
        f, (struct affine_image){
               {41, 37, 21}, {{0.8, -1.2, 0, 5}, {0.6, 1.6, 0, -40}, {0, 0, -3, 30}}, NULL});
    struct grid grid = {{5, 4, 7}, {4.5f, 1, 0.7f}, {-9, -2, -3}};
    double before = 0, after = 0;

    /* Samples within a thousandth of a voxel snap to it. */
    check_ramp(f, &volume, &grid, 5e-3);
    assert_ok(f, resample_own_grid(&volume, &grid, &f->err));
    float *image = test_host(f, grid_voxels(&grid), sizeof *image);
    assert_ok(f, resample(&volume, &grid, RESAMPLE_LINEAR, image, NULL, &f->err));
    for (int i = 0; i < 41 * 37 * 21; i++)
        before += volume.values[i] * 6;
    for (int64_t i = 0; i < grid_voxels(&grid); i++)
        after += image[i] * grid.voxel_mm[0] * grid.voxel_mm[1] * grid.voxel_mm[2];
    assert_near(after / before, 1, 0.01);
}

static void coarse_voxels_average_and_labels_do_not(void **state)
{
    struct fixture *f = *state;
    const float values[] = {9, 0, 0, 1, 7, 1};
    const struct affine_image volume = {
        {1, 1, 6}, {{1, 0, 0, 0}, {0, 1, 0, 0}, {0, 0, 1, 0}}, values};
    const struct grid grid = {{1, 1, 4}, {1, 1, 3}, {0, 0, -2}};
    float image[4];
    double covered = NAN;

    assert_ok(f, resample(&volume, &grid, RESAMPLE_LINEAR, image, &covered, &f->err));
    assert_memory_equal(image, ((float[]){0, 3, 3, 0}), sizeof image);
    assert_that(covered == 0.5);
    assert_ok(f, resample(&volume, &grid, RESAMPLE_NEAREST, image, NULL, &f->err));
    assert_memory_equal(image, ((float[]){0, 0, 7, 0}), sizeof image);
}

static void a_flat_affine_is_refused(void **state)
{
    struct fixture *f = *state;
    const struct affine_image volume = {{2, 2, 2}, {{1, 0, 0, 0}, {0, 1, 0, 0}}, NULL};
    struct grid grid;

    assert_refused(f, resample_own_grid(&volume, &grid, &f->err), "cannot be placed");
}

/* Zeros are passed over, but a background of ones makes every voxel count. */
static void air_around_an_object_changes_nothing(void **state)
{
    struct fixture *f = *state;
    const struct grid own = {{15, 13, 17}, {1, 1.5f, 2}, {-7, -9, -16}};
    const struct grid grids[] = {{{7, 5, 6}, {3.1f, 4.7f, 6.3f}, {-9, -9, -15}},
                                 {{29, 31, 37}, {0.4f, 0.5f, 0.7f}, {-5, -7, -12}}};
    const int64_t voxels = grid_voxels(&own);
    float *values = test_host(f, 3 * voxels, sizeof *values);

    for (int64_t i = voxels; i < 3 * voxels; i++)
        values[i] = 1;
    for (int n = 0; n < 2; n++) {
        values[grid_index(&own, 6 + n, 7 - 2 * n, 8 + 3 * n)] = 64;
        values[voxels + grid_index(&own, 6 + n, 7 - 2 * n, 8 + 3 * n)] += 64;
    }
    for (int n = 0; n < 4; n++) {
        const int64_t count = grid_voxels(&grids[n / 2]);
        float *images = test_host(f, 3 * count, sizeof *images);

        for (int k = 0; k < 3; k++) {
            struct affine_image volume = affine_image_of_grid(&own, values + k * voxels);

            volume.to_scanner_mm[0][1] = 0.6;
            assert_ok(f,
                      resample(&volume, &grids[n / 2], n % 2 ? RESAMPLE_NEAREST : RESAMPLE_LINEAR,
                               images + k * count, NULL, &f->err));
        }
        for (int64_t i = 0; i < count; i++)
            assert_near(images[i], images[count + i] - images[2 * count + i], 1e-5);
    }
}

SUITE(TEST(air_around_an_object_changes_nothing),
      TEST(swapped_and_flipped_axes_keep_their_own_grid),
      TEST(an_oblique_volume_is_interpolated_and_keeps_its_sum),
      TEST(coarse_voxels_average_and_labels_do_not), TEST(a_flat_affine_is_refused))
