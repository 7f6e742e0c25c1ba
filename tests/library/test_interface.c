/* The public interface gives what the modules behind it give, wherever the arrays are. */
#include "priors/gibbs.h"
#include "tests/support/rays.h"

#include <petrecon/petrecon.h>
#include <string.h>

#define assert_done(call) assert_int_equal(call, PETRECON_OK)
#define assert_bad_input(call, error, text)                                                        \
    (assert_int_equal(call, PETRECON_BAD_INPUT), assert_that(strstr((error).message, text)))

static struct petrecon_device *open_device(const struct fixture *f)
{
    struct petrecon_device *device = NULL;

    assert_done(
        petrecon_device_create(BACKEND_IS_CUDA(f->backend) ? 0 : PETRECON_CPU, &device, NULL));
    return device;
}

static struct petrecon_grid public_grid(void)
{
    const struct grid grid = test_ray_grid();
    struct petrecon_grid copy;

    for (int axis = 0; axis < 3; axis++) {
        copy.size[axis] = grid.size[axis];
        copy.voxel_mm[axis] = grid.voxel_mm[axis];
        copy.origin_mm[axis] = grid.origin_mm[axis];
    }
    return copy;
}

static struct petrecon_projector *open_projector(struct petrecon_device *device,
                                                 enum petrecon_memory memory)
{
    const struct petrecon_projector_options options = {
        .struct_size = sizeof options, .grid = public_grid(), .image_memory = memory};
    struct petrecon_projector *projector = NULL;

    assert_done(petrecon_projector_create(device, &options, &projector, NULL));
    return projector;
}

static struct petrecon_lines public_lines(const struct rays *rays, enum petrecon_memory memory)
{
    const enum petrecon_line_kind with_tof =
        rays->tof_bin ? PETRECON_TOF_EVENTS : PETRECON_TOF_SINOGRAM;

    return (struct petrecon_lines){
        .struct_size = sizeof(struct petrecon_lines),
        .kind = rays->tof.bins ? with_tof : PETRECON_NON_TOF,
        .memory = memory,
        .count = rays->count,
        .first_mm = rays->first_mm,
        .second_mm = rays->second_mm,
        .tof_bins = rays->tof.bins,
        .tof_bin_mm = rays->tof.bin_mm,
        .tof_sigma_mm = rays->tof.sigma_mm,
        .tof_offset_mm = rays->offset_mm,
        .tof_sigmas = rays->tof.sigmas,
        .tof_bin = rays->tof_bin,
        .tof_line_sigma_mm = rays->line_sigma_mm,
        .tof_line_offset_mm = rays->line_offset_mm,
    };
}

/* A copy of a host array in that memory. */
static float *placed(struct fixture *f, enum petrecon_memory memory, const float *host,
                     int64_t count)
{
    if (memory == PETRECON_ON_DEVICE)
        return test_upload(f, host, count);
    return memcpy(test_host(f, count, sizeof *host), host, count * sizeof *host);
}

static void check_projections(struct fixture *f, struct petrecon_device *device,
                              const struct rays *rays, enum petrecon_memory line_memory,
                              enum petrecon_memory image_memory)
{
    const struct grid grid = test_ray_grid();
    const int64_t voxels = grid_voxels(&grid), count = test_ray_values(rays);
    const struct rays there =
        line_memory == PETRECON_ON_HOST ? *rays : test_upload_rays(f, &f->pool, rays);
    const struct petrecon_lines lines = public_lines(&there, line_memory);
    const float *x = test_random(f, voxels, 1, 0, 1);
    const float *y = test_forward_rays(f, f->backend, &grid, rays, x);
    float *sum = test_back_rays(f, f->backend, &grid, rays, y);
    float *image = placed(f, image_memory, x, voxels);
    float *values = placed(f, line_memory, test_random(f, count, 2, 1, 2), count);
    struct petrecon_projector *projector = open_projector(device, image_memory);

    assert_done(petrecon_projector_forward(projector, &lines, image, values, NULL));
    assert_done(petrecon_projector_back(projector, &lines, values, image, NULL));
    petrecon_projector_destroy(projector);
    for (int64_t j = 0; j < voxels; j++)
        sum[j] += x[j];
    assert_that(memcmp(test_download(f, values, count), y, count * sizeof *y) == 0);
    assert_at_most(test_relative_l2(test_download(f, image, voxels), sum, voxels), 1e-7);
}

static void projections_work_from_either_memory(void **state)
{
    struct fixture *f = *state;
    struct petrecon_device *device = open_device(f);

    for (int n = 0; n < 4 * TEST_RAY_KINDS; n++) {
        const struct rays rays = test_random_rays(f, 300, n / 4, n % 4 != 1);
        check_projections(f, device, &rays, n % 2, n / 2 % 2);
    }
    petrecon_device_destroy(device);
}

static void host_lines_cross_in_batches(void **state)
{
    struct fixture *f = *state;

    if (!BACKEND_IS_CUDA(f->backend))
        skip();

    struct petrecon_device *device = open_device(f);
    const struct rays rays = test_random_rays(f, (1 << 23) + 100000, TEST_TOF_EVENTS, true);
    check_projections(f, device, &rays, PETRECON_ON_HOST, PETRECON_ON_HOST);
    petrecon_device_destroy(device);
}

static void bad_lines_are_refused_and_change_nothing(void **state)
{
    struct fixture *f = *state;
    const struct rays rays = test_random_rays(f, 1, TEST_TOF_SINOGRAM, false);
    const struct grid grid = test_ray_grid();
    struct petrecon_device *device = open_device(f);
    struct petrecon_projector *projector = open_projector(device, PETRECON_ON_HOST);
    const float *image = test_random(f, grid_voxels(&grid), 1, 0, 1);
    float *values = test_random(f, rays.tof.bins, 0, 7, 7);
    struct petrecon_error error;

#define REFUSES(change, text)                                                                      \
    do {                                                                                           \
        struct petrecon_lines lines = public_lines(&rays, PETRECON_ON_HOST);                       \
        lines.change;                                                                              \
        assert_bad_input(petrecon_projector_forward(projector, &lines, image, values, &error),     \
                         error, text);                                                             \
    } while (0)
    REFUSES(struct_size = 0, "sizeof(struct petrecon_lines)");
    REFUSES(kind = 7, "no kind 7");
    REFUSES(kind = PETRECON_TOF_EVENTS, "tof_bin is NULL");
    REFUSES(memory = 2, "PETRECON_ON_HOST");
    REFUSES(count = -1, "-1 lines");
    REFUSES(second_mm = NULL, "second_mm is NULL");
    REFUSES(tof_bins = 0, "tof_bins is 0");
    REFUSES(tof_bins = 40000, "32767");
    REFUSES(tof_bin_mm = 0, "bin_mm");
    REFUSES(tof_sigma_mm = NAN, "sigma_mm");
    REFUSES(tof_sigmas = 0, "cut-off");
    REFUSES(tof_offset_mm = INFINITY, "offset_mm");
    assert_bad_input(petrecon_projector_back(projector, NULL, values, NULL, &error), error, "NULL");
    assert_that(values[0] == 7);

    const struct petrecon_lines none = {.struct_size = sizeof none};
    assert_done(petrecon_projector_forward(projector, &none, image, NULL, NULL));
    petrecon_projector_destroy(projector);
    petrecon_device_destroy(device);
}

static void options_from_a_later_release_work_while_their_news_are_zero(void **state)
{
    struct petrecon_device *device = open_device(*state);
    struct petrecon_projector *projector = NULL;
    struct petrecon_error error;
    struct {
        struct petrecon_projector_options known;
        int64_t news;
    } later = {{.struct_size = sizeof later, .grid = public_grid()}, 1};

    assert_bad_input(petrecon_projector_create(device, &later.known, &projector, &error), error,
                     "newer");
    later.news = 0;
    assert_done(petrecon_projector_create(device, &later.known, &projector, NULL));
    petrecon_projector_destroy(projector);
    later.known.grid.voxel_mm[1] = 0;
    assert_bad_input(petrecon_projector_create(device, &later.known, &projector, &error), error,
                     "voxel_mm[1]");
    petrecon_device_destroy(device);
}

static void arrays_hold_their_bytes_and_missing_devices_are_named(void **state)
{
    struct petrecon_device *device = open_device(*state), *missing = NULL;
    struct petrecon_error error;
    void *first = NULL, *second = NULL, *huge = NULL;
    char text[4] = "???";

    assert_done(petrecon_array_create(device, 4, &first, NULL));
    assert_done(petrecon_array_create(device, 4, &second, NULL));
    assert_done(petrecon_array_copy(device, first, "pet", 3, NULL));
    assert_done(petrecon_array_copy(device, second, first, 4, NULL));
    petrecon_array_destroy(device, first);
    assert_done(petrecon_array_copy(device, text, second, 4, NULL));
    assert_string_equal(text, "pet");
    assert_int_equal(petrecon_array_create(device, SIZE_MAX, &huge, &error), PETRECON_FAILURE);
    assert_that(petrecon_device_create(petrecon_cuda_device_count(), &missing, &error) !=
                PETRECON_OK);
    assert_that(!missing && (strstr(error.message, "CUDA") || strstr(error.message, "NVIDIA")));
    petrecon_device_destroy(device);
}

static void check_penalty(struct fixture *f, struct petrecon_device *device, const char *potential,
                          enum petrecon_memory memory)
{
    const struct grid grid = test_ray_grid();
    const int64_t voxels = grid_voxels(&grid);
    const float *host[3] = {test_random(f, voxels, 1, 0, 1), test_random(f, voxels, 2, -1, 1),
                            test_random(f, voxels, 3, 1, 2)};
    const float *x = test_upload(f, host[0], voxels), *v = test_upload(f, host[1], voxels);
    const float *image = placed(f, memory, host[0], voxels),
                *input = placed(f, memory, host[1], voxels);
    const float *weights = test_random(f, 15, 4, 0, 1);
    const struct gibbs_options inner = {.grid = grid,
                                        .potential = potential,
                                        .parameters = {2, 0.1f, 3, 0.4f},
                                        .beta = 0.7f,
                                        .box = {3, 1, 5},
                                        .weights = weights,
                                        .kappa = test_upload(f, host[2], voxels)};
    const struct petrecon_penalty_options options = {.struct_size = sizeof options,
                                                     .grid = public_grid(),
                                                     .image_memory = memory,
                                                     .potential = potential,
                                                     .beta = 0.7f,
                                                     .gamma = 2,
                                                     .epsilon = 0.1f,
                                                     .scalar = 3,
                                                     .delta = 0.4f,
                                                     .box = {3, 1, 5},
                                                     .weights = weights,
                                                     .kappa = placed(f, memory, host[2], voxels)};
    struct gibbs *gibbs = NULL;
    struct petrecon_penalty *penalty = NULL;
    float *expected[3], *result[5];
    double expected_sums[2] = {0}, sums[2] = {0};

    for (int n = 0; n < 5; n++) {
        expected[n % 3] = test_poisoned(f, voxels);
        result[n] = placed(f, memory, host[0], voxels);
    }
    assert_ok(f, gibbs_create(f->backend, &inner, &gibbs, &f->err));
    assert_ok(f, gibbs_value(gibbs, x, &expected_sums[0], &f->err));
    assert_ok(f, gibbs_gradient_dot(gibbs, x, v, &expected_sums[1], &f->err));
    assert_ok(f, gibbs_gradient_and_diagonal(gibbs, x, expected[0], expected[1], &f->err));
    assert_ok(f, gibbs_hessian_times(gibbs, x, v, expected[2], &f->err));
    gibbs_destroy(gibbs);

    assert_done(petrecon_penalty_create(device, &options, &penalty, NULL));
    assert_done(petrecon_penalty_value(penalty, image, &sums[0], NULL));
    assert_done(petrecon_penalty_gradient_dot(penalty, image, input, &sums[1], NULL));
    assert_done(petrecon_penalty_derivatives(penalty, image, result[0], result[1], NULL));
    assert_done(petrecon_penalty_hessian_times(penalty, image, input, result[2], NULL));
    assert_done(petrecon_penalty_derivatives(penalty, image, result[3], NULL, NULL));
    assert_done(petrecon_penalty_derivatives(penalty, image, NULL, result[4], NULL));
    assert_int_equal(petrecon_penalty_derivatives(penalty, result[0], result[0], NULL, NULL),
                     PETRECON_BAD_INPUT);
    petrecon_penalty_destroy(penalty);

    assert_that(sums[0] == expected_sums[0] && sums[1] == expected_sums[1]);
    /* The fused pass and the single ones may round differently. */
    for (int n = 0; n < 5; n++)
        assert_at_most(test_relative_l2(test_download(f, result[n], voxels),
                                        test_download(f, expected[n % 3], voxels), voxels),
                       1e-6);
}

static void penalties_work_from_either_memory(void **state)
{
    struct petrecon_device *device = open_device(*state);
    const struct petrecon_penalty_options misspelt = {
        .struct_size = sizeof misspelt, .grid = public_grid(), .potential = "rpd"};
    struct petrecon_penalty *penalty = NULL;
    struct petrecon_error error;

    for (const char *const *name = gibbs_potential_names(); *name; name++) {
        check_penalty(*state, device, *name, PETRECON_ON_HOST);
        check_penalty(*state, device, *name, PETRECON_ON_DEVICE);
    }
    assert_bad_input(petrecon_penalty_create(device, &misspelt, &penalty, &error), error, "rdp");
    petrecon_device_destroy(device);
}

BACKEND_SUITE(TEST(projections_work_from_either_memory), TEST(host_lines_cross_in_batches),
              TEST(bad_lines_are_refused_and_change_nothing),
              TEST(options_from_a_later_release_work_while_their_news_are_zero),
              TEST(arrays_hold_their_bytes_and_missing_devices_are_named),
              TEST(penalties_work_from_either_memory))
