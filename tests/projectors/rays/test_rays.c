/* Properties that hold for any lines. test_ray_answers.c has the answers known from outside. */
#include "projectors/rays/ray_line.h"
#include "tests/support/rays.h"

#include <string.h>

enum {
    LINES = 1100
};

/* Fans of 300 lines in upright planes, as a sinogram has them: CUDA treats such bundles apart. */
static void gather_in_fans(struct fixture *f, struct rays *rays)
{
    float *first_mm = test_host(f, rays->count, sizeof(float[3]));
    float *second_mm = test_host(f, rays->count, sizeof(float[3]));

    for (int64_t i = 0; i < 3 * rays->count; i++) {
        const bool is_z = i % 3 == 2;
        const int64_t from = is_z ? i : i - i % 900 + i % 3;
        first_mm[i] = rays->first_mm[from] * (is_z ? 0.6f : 1);
        second_mm[i] = is_z ? 0.6f * rays->second_mm[from] : 9 - first_mm[i];
    }
    rays->first_mm = first_mm;
    rays->second_mm = second_mm;
}

/* Every kind of line, under both rules, scattered and in fans. */
enum {
    VARIANTS = 4 * TEST_RAY_KINDS
};

static struct rays variant(struct fixture *f, int n)
{
    struct rays rays = test_random_rays(f, LINES, n / 4, n % 4 == 0 || n % 4 == 3);

    rays.rule = n % 2 ? RAY_RULE_PARALLELPROJ_1 : RAY_RULE_PETRECON;
    if (n % 4 >= 2)
        gather_in_fans(f, &rays);
    return rays;
}

static void check_adjoint(struct fixture *f, const struct grid *grid, const struct rays *rays)
{
    const int64_t voxels = grid_voxels(grid), count = test_ray_values(rays);
    const float *x = test_random(f, voxels, 1, -1, 1), *y = test_random(f, count, 2, -1, 1);
    const float *forward = test_forward_rays(f, f->backend, grid, rays, x);
    const float *back = test_back_rays(f, f->backend, grid, rays, y);

    /* Random signs cancel, so the products are of the size of this root, not of the norms. */
    const double typical = sqrt(test_dot(forward, forward, count) / 3);
    assert_that(typical > 0);
    assert_near(test_dot(forward, y, count), test_dot(x, back, voxels), 1e-5 * typical);
}

static void back_is_the_adjoint_on_signed_data(void **state)
{
    struct fixture *f = *state;
    const struct grid grid = test_ray_grid();

    for (int n = 0; n < VARIANTS; n++) {
        const struct rays rays = variant(f, n);
        check_adjoint(f, &grid, &rays);
    }
}

static void flat_and_long_grids_and_any_number_of_bins_work(void **state)
{
    struct fixture *f = *state;
    const int sizes[][3] = {{1, 1, 1}, {31, 27, 1}, {1, 9, 8}, {9, 7, 500}, {9, 7, 700}};
    const int bins[] = {1, 2, 47, 48, 9};

    for (int n = 0; n < COUNT_OF(sizes); n++) {
        struct grid grid;
        struct rays rays = test_random_rays(f, 600, TEST_TOF_SINOGRAM, false);
        for (int axis = 0; axis < 3; axis++) {
            grid.size[axis] = sizes[n][axis];
            grid.voxel_mm[axis] = 70.0f / (float)sizes[n][axis];
        }
        grid_centre(&grid);
        gather_in_fans(f, &rays);
        rays.tof.bins = bins[n];
        check_adjoint(f, &grid, &rays);
    }
}

/* Each bin by itself, with two error functions for each sample. */
static float *plain_bins(struct fixture *f, const struct grid *grid, const struct rays *rays,
                         const float *image)
{
    const struct ray_job job = {RAY_SINOGRAM, *grid, *rays, ray_kernel_of(rays->rule, &rays->tof)};
    float *values = test_host(f, test_ray_values(rays), sizeof *values);

    for (int64_t i = 0; i < rays->count; i++) {
        const struct ray_line line = ray_line_of(&job, RAY_SINOGRAM, i);

        joseph_forward_bins(&line.ray, &line.kernel, line.bins, image,
                            values + i * line.bins.count);
    }
    return values;
}

static void pieces_give_the_weights_of_the_error_function(void **state)
{
    struct fixture *f = *state;
    const struct grid grid = test_ray_grid();
    const int64_t voxels = grid_voxels(&grid);
    const float *x = test_random(f, voxels, 1, 0, 1);
    float *sheet = test_host(f, voxels, sizeof *sheet);
    const struct tof kinds[] = {
        {9, 9, 9, 3}, {9, 14, 9, 6}, {101, 1, 9, 3}, {5, 30, 2, 9}, {4, 20, 1e-6f, 3}};

    /* Most lines cross it in a sample or two, so their outer bins get only the tails. */
    for (int i = 0; i < grid.size[1] * grid.size[2]; i++)
        sheet[grid_index(&grid, grid.size[0] / 2, 0, 0) + i] = 1;
    for (int n = 0; n < COUNT_OF(kinds); n++) {
        struct rays rays = test_random_rays(f, 300, TEST_TOF_SINOGRAM, false);

        rays.tof = kinds[n];
        gather_in_fans(f, &rays);

        const int64_t count = test_ray_values(&rays);
        const float *tails = test_forward_rays(f, f->backend, &grid, &rays, sheet);
        assert_at_most(test_relative_l2(test_forward_rays(f, f->backend, &grid, &rays, x),
                                        plain_bins(f, &grid, &rays, x), count),
                       1e-5);
        assert_that(test_dot(tails, tails, count) > 0);
        for (int64_t i = 0; i < count; i++)
            assert_that(tails[i] >= 0);
        check_adjoint(f, &grid, &rays);
    }
}

static void cuda_agrees_with_the_cpu(void **state)
{
    struct fixture *f = *state;
    const struct grid grid = test_ray_grid();
    const int64_t voxels = grid_voxels(&grid);
    const float *x = test_random(f, voxels, 1, 0, 1);

    if (!BACKEND_IS_CUDA(f->backend))
        skip();
    for (int n = 0; n < VARIANTS; n++) {
        struct rays rays = variant(f, n);

        /* With 3 sigmas, a sample of one line lies on the cut-off, where rounding decides. */
        rays.tof.sigmas = 3.1f;

        const float *y = test_forward_rays(f, f->cpu, &grid, &rays, x);

        /* Fused multiply-adds move a sample by about 1e-6 voxels. */
        assert_at_most(test_relative_l2(test_forward_rays(f, f->backend, &grid, &rays, x), y,
                                        test_ray_values(&rays)),
                       1e-5);
        assert_at_most(test_relative_l2(test_back_rays(f, f->backend, &grid, &rays, y),
                                        test_back_rays(f, f->cpu, &grid, &rays, y), voxels),
                       1e-5);
    }
}

/* Element i becomes the one that was at 547 i, modulo the count. */
static void *shuffled(struct fixture *f, const void *items, int64_t count, size_t item_bytes)
{
    char *copy = items ? test_host(f, count, item_bytes) : NULL;

    for (int64_t i = 0; copy && i < count; i++)
        memcpy(copy + i * item_bytes, (const char *)items + 547 * i % count * item_bytes,
               item_bytes);
    return copy;
}

static void check_shuffled(struct fixture *f, const struct grid *grid, const struct rays *rays)
{
    const float *y = test_random(f, test_ray_values(rays), 2, -1, 1);
    const float *other_y = shuffled(f, y, LINES, rays_values_per_line(rays) * sizeof *y);
    struct rays other = *rays;

    other.first_mm = shuffled(f, rays->first_mm, LINES, sizeof(float[3]));
    other.second_mm = shuffled(f, rays->second_mm, LINES, sizeof(float[3]));
    other.tof_bin = shuffled(f, rays->tof_bin, LINES, sizeof(int16_t));
    assert_memory_equal(test_back_rays(f, f->backend, grid, rays, y),
                        test_back_rays(f, f->backend, grid, &other, other_y),
                        grid_voxels(grid) * sizeof(float));
}

static void the_order_of_the_lines_changes_no_bit(void **state)
{
    struct fixture *f = *state;
    const struct grid grid = test_ray_grid();

    for (int n = 2; n < VARIANTS; n += 4) {
        const struct rays rays = variant(f, n);
        check_shuffled(f, &grid, &rays);
    }
}

/* CUDA sorts that many scattered lines, unless it lacks the memory. */
static void sorting_many_lines_changes_no_bit(void **state)
{
    struct fixture *f = *state;
    const struct grid grid = {{101, 103, 99}, {1.4f, 1.4f, 1.4f}, {-70, -70, -70}};

    if (!BACKEND_IS_CUDA(f->backend))
        skip();

    const struct rays host = test_random_rays(f, 1200001, TEST_TOF_EVENTS, true);
    const struct rays rays = test_upload_rays(f, &f->pool, &host);
    const float *x =
        test_upload(f, test_random(f, grid_voxels(&grid), 1, 0, 1), grid_voxels(&grid));
    float *unsorted = test_poisoned(f, rays.count), *sorted = test_poisoned(f, rays.count);
    const int64_t voxels = grid_voxels(&grid);
    float *back = pool_alloc(&f->pool, 2 * voxels, sizeof *back, &f->err);
    struct accumulator accumulator;

    assert_ok(f, accumulator_build(&f->pool, voxels, &accumulator, &f->err));
    backend_limit_memory(f->backend, 1);
    assert_ok(f, rays_forward(f->backend, &grid, &rays, x, unsorted, &f->err));
    assert_ok(f, rays_back(&accumulator, &grid, &rays, unsorted, back, &f->err));
    backend_limit_memory(f->backend, 0);
    const int64_t peak_bytes = backend_peak_bytes(f->backend);
    assert_ok(f, rays_forward(f->backend, &grid, &rays, x, sorted, &f->err));
    assert_that(backend_peak_bytes(f->backend) > peak_bytes);
    assert_memory_equal(test_download(f, sorted, rays.count),
                        test_download(f, unsorted, rays.count), rays.count * sizeof(float));
    assert_ok(f, rays_back(&accumulator, &grid, &rays, unsorted, back + voxels, &f->err));
    assert_memory_equal(test_download(f, back + voxels, voxels), test_download(f, back, voxels),
                        voxels * sizeof(float));
}

/* CUDA's window follows a bundle of events in both directions across it; shuffled, few run
 * together. */
static void a_loose_bundle_of_events_changes_no_bit(void **state)
{
    struct fixture *f = *state;
    const struct grid grid = {{61, 67, 59}, {2.1f, 1.9f, 2}, {-63, -63, -58}};
    struct rays rays = test_random_rays(f, LINES, TEST_TOF_EVENTS, false);
    const float *jitter_mm = test_random(f, (int64_t)6 * LINES, 3, -15, 15);
    /* One for each dominant axis, one that leaves through a side, and one that misses the grid. */
    const float ends_mm[][6] = {{-90, -40, 20, 90, 30, -25},
                                {10, 90, -50, -20, -90, 45},
                                {-30, 20, -90, 35, 0, 90},
                                {-90, 40, 50, 90, 80, 60},
                                {-90, 200, 0, 90, 200, 0}};
    float *first_mm = test_host(f, LINES, sizeof(float[3])),
          *second_mm = test_host(f, LINES, sizeof(float[3]));

    for (int i = 0; i < 3 * LINES; i++) {
        first_mm[i] = ends_mm[i / 3 / 256][i % 3] + jitter_mm[i];
        second_mm[i] = ends_mm[i / 3 / 256][3 + i % 3] + jitter_mm[3 * LINES + i];
    }
    rays.first_mm = first_mm;
    rays.second_mm = second_mm;
    check_adjoint(f, &grid, &rays);
    check_shuffled(f, &grid, &rays);
}

static void the_scale_of_the_data_does_not_matter(void **state)
{
    struct fixture *f = *state;
    const struct grid grid = test_ray_grid();
    const struct rays rays = variant(f, 2);
    const float *y = test_random(f, LINES, 2, 0.5f, 1);
    const float *expected = test_back_rays(f, f->backend, &grid, &rays, y);
    const int exponents[] = {-120, -40, 40, 115};

    for (int n = 0; n < COUNT_OF(exponents); n++) {
        float *scaled = test_host(f, LINES, sizeof *scaled);
        for (int i = 0; i < LINES; i++)
            scaled[i] = ldexpf(y[i], exponents[n]);

        float *image = test_back_rays(f, f->backend, &grid, &rays, scaled);
        for (int64_t j = 0; j < grid_voxels(&grid); j++)
            image[j] = ldexpf(image[j], -exponents[n]);
        assert_at_most(test_relative_l2(image, expected, grid_voxels(&grid)), 1e-7);
    }
}

static void a_huge_value_does_not_drown_the_others(void **state)
{
    struct fixture *f = *state;
    const struct grid grid = test_ray_grid();
    const struct rays rays = variant(f, 2);
    float *y = test_random(f, LINES, 2, 0.5f, 1), *one = test_host(f, LINES, sizeof *one);
    const float *expected = test_back_rays(f, f->backend, &grid, &rays, y);

    y[100] = one[100] = 1e10f;

    const float *alone = test_back_rays(f, f->backend, &grid, &rays, one);
    float *image = test_back_rays(f, f->backend, &grid, &rays, y);
    assert_that(test_dot(alone, alone, grid_voxels(&grid)) > 1e20);
    for (int64_t j = 0; j < grid_voxels(&grid); j++)
        image[j] = alone[j] != 0 ? expected[j] : image[j];
    assert_at_most(test_relative_l2(image, expected, grid_voxels(&grid)), 1e-6);
}

static void an_accumulator_adds_and_outlives_bad_values(void **state)
{
    struct fixture *f = *state;
    const struct grid grid = {{1, 1, 1}, {2, 2, 2}, {0, 0, 0}};
    const struct rays host = {
        .count = 1, .first_mm = (const float[]){-9, 0, 0}, .second_mm = (const float[]){9, 0, 0}};
    const struct rays rays = test_upload_rays(f, &f->pool, &host);
    const float *values = test_upload(f, (const float[]){INFINITY, NAN, 3, 0}, 4);
    float *images = test_upload(f, (const float[]){1, 1, 1, 1}, 4);
    struct accumulator accumulator;

    assert_ok(f, accumulator_build(&f->pool, 1, &accumulator, &f->err));
    for (int n = 0; n < 4; n++)
        assert_ok(f, rays_back(&accumulator, &grid, &rays, values + n, images + n, &f->err));

    const float *result = test_download(f, images, 4);
    assert_that(isnan(result[0]) && isnan(result[1]) && result[2] == 7 && result[3] == 1);
}

BACKEND_SUITE(TEST(back_is_the_adjoint_on_signed_data),
              TEST(flat_and_long_grids_and_any_number_of_bins_work),
              TEST(pieces_give_the_weights_of_the_error_function), TEST(cuda_agrees_with_the_cpu),
              TEST(the_order_of_the_lines_changes_no_bit), TEST(sorting_many_lines_changes_no_bit),
              TEST(a_loose_bundle_of_events_changes_no_bit),
              TEST(the_scale_of_the_data_does_not_matter),
              TEST(a_huge_value_does_not_drown_the_others),
              TEST(an_accumulator_adds_and_outlives_bad_values))
