/* The stand-in for parallelproj's CUDA library. test_ray_peer.c holds its rule to the real one. */
#include "library/parallelproj/include/parallelproj_cuda.h"
#include "tests/support/rays.h"

#include <stdlib.h>

/* Lists the device under test that many times. */
static void use_devices(struct fixture *f, int count)
{
    const char *name = BACKEND_IS_CUDA(f->backend) ? "0" : "cpu", *list = name;

    for (int n = 1; n < count; n++)
        list = test_format(f, "%s, %s", list, name);
    assert_that(setenv("PETRECON_PARALLELPROJ_DEVICES", list, 1) == 0);
    assert_int_equal(get_cuda_device_count(), count);
}

/* parallelproj counts TOF bins towards a line's end point. */
#define LINES                                                                                      \
    rays->second_mm, rays->first_mm, images, grid.origin_mm, grid.voxel_mm, values, rays->count,   \
        grid.size
#define TOF(bins)                                                                                  \
    rays->tof.bin_mm, per_line ? rays->line_sigma_mm : &rays->tof.sigma_mm,                        \
        per_line ? rays->line_offset_mm : &rays->offset_mm, rays->tof.sigmas, bins, per_line,      \
        per_line

static void project(const struct rays *rays, float **images, float *values, bool back)
{
    const struct grid grid = test_ray_grid();
    const bool per_line = rays->line_sigma_mm != NULL;
    const short bins = (short)rays->tof.bins;

    if (rays->tof_bin && back)
        joseph3d_back_tof_lm_cuda(LINES, TOF(rays->tof_bin), 64);
    else if (rays->tof_bin)
        joseph3d_fwd_tof_lm_cuda(LINES, TOF(rays->tof_bin), 64);
    else if (bins && back)
        joseph3d_back_tof_sino_cuda(LINES, TOF(bins), 64);
    else if (bins)
        joseph3d_fwd_tof_sino_cuda(LINES, TOF(bins), 64);
    else if (back)
        joseph3d_back_cuda(LINES, 64);
    else
        joseph3d_fwd_cuda(LINES, 64);
}

static void check_projections(struct fixture *f, struct rays rays, int devices)
{
    const struct grid grid = test_ray_grid();
    const int64_t voxels = grid_voxels(&grid), count = test_ray_values(&rays);
    const float *x = test_random(f, voxels, 1, 0, 1);
    float *values = test_random(f, count, 2, 1, 2), *image = test_host(f, voxels, sizeof *image);

    use_devices(f, devices);
    rays.rule = RAY_RULE_PARALLELPROJ_1;

    float **images = copy_float_array_to_all_devices(x, voxels);
    project(&rays, images, values, false);
    free_float_array_on_all_devices(images);
    assert_memory_equal(values, test_forward_rays(f, f->backend, &grid, &rays, x),
                        count * sizeof *values);

    images = copy_float_array_to_all_devices(image, voxels);
    project(&rays, images, values, true);
    for (int device = 0; device < devices; device++) {
        get_float_array_from_device(images, voxels, device, image);
        assert_that(test_dot(image, image, voxels) > 0);
    }
    sum_float_arrays_on_first_device(images, voxels);
    get_float_array_from_device(images, voxels, 0, image);
    free_float_array_on_all_devices(images);
    /* The shares are summed in float. */
    assert_at_most(
        test_relative_l2(image, test_back_rays(f, f->backend, &grid, &rays, values), voxels), 2e-7);
}

static void every_projector_splits_its_lines_over_the_devices(void **state)
{
    struct fixture *f = *state;

    for (int kind = 0; kind < TEST_RAY_KINDS; kind++)
        for (int devices = 1; devices <= 3; devices++)
            check_projections(f, test_random_rays(f, 401, kind, devices != 3), devices);
}

static void bins_grow_towards_the_end_point(void **state)
{
    const float start[] = {-100, 0, 0}, end[] = {100, 0, 0}, origin[] = {15, 0, 0},
                voxel[] = {2, 2, 2};
    const float sigma = 1, offset = 5, one = 1;
    float values[3];

    /* One line leaves the other device idle. */
    use_devices(*state, 2);

    float **images = copy_float_array_to_all_devices(&one, 1);
    joseph3d_fwd_tof_sino_cuda(start, end, images, origin, voxel, values, 1, (const int[]){1, 1, 1},
                               10, &sigma, &offset, 3, 3, 0, 0, 32);
    free_float_array_on_all_devices(images);
    assert_near(values[0], 0, 1e-5);
    assert_near(values[1], 0, 1e-5);
    assert_near(values[2], 2 / erf(3 / M_SQRT2), 1e-5);
}

BACKEND_SUITE(TEST(every_projector_splits_its_lines_over_the_devices),
              TEST(bins_grow_towards_the_end_point))
