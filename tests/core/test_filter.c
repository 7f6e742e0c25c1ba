#include "core/filter.h"
#include "tests/support/suite.h"

static const struct grid GRID = {{37, 29, 43}, {2, 2.5f, 3.25f}, {0, 0, 0}};

static float *smoothed(struct fixture *f, const struct grid *grid, const double fwhm_mm[3],
                       const float *host, bool in_place)
{
    const int64_t voxels = grid_voxels(grid);
    float *in = test_upload(f, host, voxels), *out = in_place ? in : test_poisoned(f, voxels);
    struct filter *filter = NULL;

    assert_ok(f, filter_create(f->backend, grid, fwhm_mm, &filter, &f->err));
    assert_ok(f, filter_apply(filter, in, out, &f->err));
    filter_destroy(filter);
    return test_download(f, out, voxels);
}

static void a_point_keeps_its_sum_and_gets_the_variance_asked_for(void **state)
{
    struct fixture *f = *state;
    const double widths_mm[][3] = {{2, 2.5, 3.25}, {0.5, 4.5, 0}, {0, 0, 6}, {22, 20, 40}};
    const int middle[3] = {18, 14, 21};
    float *point = test_host(f, grid_voxels(&GRID), sizeof *point);

    point[grid_index(&GRID, middle[0], middle[1], middle[2])] = 1;
    for (int n = 0; n < COUNT_OF(widths_mm); n++) {
        const float *blob = smoothed(f, &GRID, widths_mm[n], point, false);

        for (int axis = 0; axis < 3; axis++) {
            double sum = 0, squares = 0;
            for (int64_t i = 0; i < grid_voxels(&GRID); i++) {
                int voxel[3];
                grid_voxel(&GRID, i, voxel);
                sum += blob[i];
                squares += blob[i] * pow((voxel[axis] - middle[axis]) * GRID.voxel_mm[axis], 2);
            }
            assert_near(sum, 1, 1e-6);
            assert_near(sqrt(squares) * FWHM_PER_SIGMA, widths_mm[n][axis], 1e-4);
        }
    }
}

/* Half a wave of a cosine along each axis is its own mirror image in the faces. A Gaussian of this
 * width scales it by its Fourier transform. */
static float *draw_waves(struct fixture *f, const struct grid *grid, const double fwhm_mm[3])
{
    float *image = test_host(f, grid_voxels(grid), sizeof *image);

    for (int64_t i = 0; i < grid_voxels(grid); i++) {
        int voxel[3];

        grid_voxel(grid, i, voxel);
        image[i] = 1;
        for (int axis = 0; axis < 3; axis++) {
            const double step = M_PI / grid->size[axis];
            const double sigma = fwhm_mm[axis] / FWHM_PER_SIGMA / grid->voxel_mm[axis];

            image[i] *= (float)(1 + 0.5 * exp(-0.5 * pow(sigma * step, 2)) *
                                        cos(step * (voxel[axis] + 0.5)));
        }
    }
    return image;
}

/* Also where the kernel is wider than the grid, and rows are shorter or longer than any tile. */
static void the_faces_are_mirrors(void **state)
{
    struct fixture *f = *state;
    const struct grid grids[] = {GRID,
                                 {{5, 1, 3}, {1, 1, 1}, {0}},
                                 {{2, 3, 2500}, {1, 1, 1}, {0}},
                                 {{9, 8, 1}, {1, 1, 1}, {0}}};
    const double fwhm_mm[3] = {30, 14, 21};

    for (int n = 0; n < COUNT_OF(grids); n++) {
        const struct grid *grid = &grids[n];
        const float *expected = draw_waves(f, grid, fwhm_mm);
        const float *blurred =
            smoothed(f, grid, fwhm_mm, draw_waves(f, grid, (double[3]){0}), true);

        /* The Gaussian is cut off at 3.5 sigmas, beyond which lies 5e-4 of it. */
        for (int64_t i = 0; i < grid_voxels(grid); i++)
            assert_near(blurred[i], expected[i], 2e-3 * expected[i]);
    }
}

static void it_is_its_own_adjoint_and_works_in_place(void **state)
{
    struct fixture *f = *state;
    const int64_t voxels = grid_voxels(&GRID);
    const double fwhm_mm[3] = {4.5, 11, 7};
    const float *a = test_random(f, voxels, 1, -1, 1), *b = test_random(f, voxels, 2, -1, 1);
    const float *smooth_a = smoothed(f, &GRID, fwhm_mm, a, false);

    assert_near(test_dot(smooth_a, b, voxels),
                test_dot(a, smoothed(f, &GRID, fwhm_mm, b, false), voxels), 1e-4);
    assert_memory_equal(smoothed(f, &GRID, fwhm_mm, a, true), smooth_a, voxels * sizeof *a);
    assert_memory_equal(smoothed(f, &GRID, (double[3]){0}, a, false), a, voxels * sizeof *a);
}

static void memory_is_predicted_and_bad_widths_are_refused(void **state)
{
    struct fixture *f = *state;
    struct filter *filter = NULL;

    backend_limit_memory(f->backend, filter_bytes(&GRID));
    assert_ok(f, filter_create(f->backend, &GRID, (double[]){4, 4, 4}, &filter, &f->err));
    assert_int_equal(backend_available_bytes(f->backend), 0);
    filter_destroy(filter);
    assert_refused(f, filter_create(f->backend, &GRID, (double[]){4, -1, 4}, &filter, &f->err),
                   "FWHM");
    assert_refused(f, filter_create(f->backend, &GRID, (double[]){4, 4, NAN}, &filter, &f->err),
                   "FWHM");
}

BACKEND_SUITE(TEST(a_point_keeps_its_sum_and_gets_the_variance_asked_for),
              TEST(the_faces_are_mirrors), TEST(it_is_its_own_adjoint_and_works_in_place),
              TEST(memory_is_predicted_and_bad_widths_are_refused))
