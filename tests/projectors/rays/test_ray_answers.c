/* Answers known from outside, at the places where projectors tend to go wrong. */
#include "core/vector.h"
#include "tests/support/rays.h"

#include <string.h>

#define POINT(...) ((const float[3]){__VA_ARGS__})

/* 82 x 87 x 92 mm around the origin. */
static struct grid centred_grid(void)
{
    struct grid grid = {.size = {41, 29, 23}, .voxel_mm = {2, 3, 4}};

    grid_centre(&grid);
    return grid;
}

static float *ones(struct fixture *f, int64_t count)
{
    return test_random(f, count, 0, 1, 1);
}

static struct rays one_line(const float *first_mm, const float *second_mm)
{
    return (struct rays){.count = 1, .first_mm = first_mm, .second_mm = second_mm};
}

/* The length of a segment within the grid's outer faces, moved out by `margin` voxels. */
static double chord_mm(const struct grid *grid, const float *a, const float *b, double margin)
{
    double enter = 0, leave = 1, squares = 0;

    for (int k = 0; k < 3; k++) {
        const double along_mm = (double)b[k] - a[k];
        const double half_mm = (0.5 * grid->size[k] + margin) * grid->voxel_mm[k];
        const double low = (-half_mm - a[k]) / along_mm, high = (half_mm - a[k]) / along_mm;
        enter = fmax(enter, fmin(low, high));
        leave = fmin(leave, fmax(low, high));
        squares += along_mm * along_mm;
    }
    return fmax(0, leave - enter) * sqrt(squares);
}

static void lines_from_face_to_face_give_their_chords(void **state)
{
    struct fixture *f = *state;
    const struct grid grid = centred_grid();
    const float *image = ones(f, grid_voxels(&grid));
    const float ends_mm[][2][3] = {{{-90, 1, 2}, {90, 1, 2}},
                                   {{-90, -30, 20}, {95, 35, -25}},
                                   {{20, 99, -9}, {-31, -80, 7}},
                                   {{5, 6, -200}, {5, 6, 200}},
                                   {{-40, 9, 90}, {33, -20, -90}}};

    for (int n = 0; n < COUNT_OF(ends_mm); n++) {
        const struct rays ray = one_line(ends_mm[n][0], ends_mm[n][1]);
        const double expected_mm = chord_mm(&grid, ray.first_mm, ray.second_mm, 0);
        assert_near(*test_forward_rays(f, f->backend, &grid, &ray, image), expected_mm, 1e-4);
    }
}

/* Interpolation blurs each face by half a voxel either way, and an end is rounded to a plane. */
static void lines_through_corners_or_ending_inside_give_their_chords(void **state)
{
    struct fixture *f = *state;
    const struct grid grid = centred_grid();
    const struct rays rays = test_random_rays(f, 5000, TEST_NON_TOF, false);
    const float *values =
        test_forward_rays(f, f->backend, &grid, &rays, ones(f, grid_voxels(&grid)));
    double sum_mm = 0, expected_mm = 0;

    for (int64_t i = 0; i < rays.count; i++) {
        const float *a = rays.first_mm + 3 * i, *b = rays.second_mm + 3 * i;
        const double step_mm = 4 * sqrt(3);
        assert_that(values[i] >= chord_mm(&grid, a, b, -0.5) - step_mm);
        assert_that(values[i] <= chord_mm(&grid, a, b, 0.5) + step_mm);
        sum_mm += values[i];
        expected_mm += chord_mm(&grid, a, b, 0);
    }
    /* The errors have no bias: 5000 of about 1 mm add up to 3e-4 of the sum. */
    assert_near(sum_mm / expected_mm, 1, 1e-3);
}

static void a_linear_image_integrates_to_its_value_at_the_middle(void **state)
{
    struct fixture *f = *state;
    const struct grid grid = centred_grid();
    /* Each ends half way between two planes of its axis. */
    const float ends_mm[][2][3] = {{{-31, -7, 3}, {25, 12, -20}},
                                   {{4, -34.5f, 9}, {-13, 22.5f, 1}},
                                   {{8, -5, 38}, {-2, 17, -22}}};
    float *image = test_host(f, grid_voxels(&grid), sizeof *image);

    for (int64_t j = 0; j < grid_voxels(&grid); j++) {
        int voxel[3];
        grid_voxel(&grid, j, voxel);
        for (int k = 0; k < 3; k++)
            image[j] += (float)(k + 1) * grid_position_mm(&grid, k, voxel[k]);
    }
    for (int n = 0; n < COUNT_OF(ends_mm); n++) {
        const float *a = ends_mm[n][0], *b = ends_mm[n][1];
        const struct rays ray = one_line(a, b);
        const double middle = 0.5 * (a[0] + b[0]) + (a[1] + b[1]) + 1.5 * (a[2] + b[2]);
        assert_near(*test_forward_rays(f, f->backend, &grid, &ray, image),
                    middle * chord_mm(&grid, a, b, 0), 1e-2);
    }
}

static void degenerate_lines_give_zero_and_leave_their_neighbour_alone(void **state)
{
    struct fixture *f = *state;
    const struct grid grid = centred_grid();
    const float ends_mm[][2][3] = {
        {{-99, 1, 2}, {99, 5, 3}}, /* the only one with samples */
        {{0, 0, 0}, {0, 0, 0}},
        {{NAN, 0, 0}, {9, 0, 0}},
        {{0, 0, NAN}, {9, 0, 0}},
        {{-INFINITY, 0, 0}, {INFINITY, 0, 0}},
        {{3e38f, 3e38f, 0}, {-3e38f, -3e38f, 0}},
        {{1e-30f, 0, 0}, {2e-30f, 0, 0}},
        {{-99, 0, 1e20f}, {99, 0, 1e20f}},
        {{-99, 45, 0}, {99, 45, 0}},  /* exactly a voxel from the grid */
        {{60, 0, 0}, {90, 0, 0}},     /* stops before it */
        {{0.5f, 0, 0}, {1.5f, 0, 0}}, /* between two planes */
    };
    const float *image = ones(f, grid_voxels(&grid));
    float first_mm[COUNT_OF(ends_mm)][3], second_mm[COUNT_OF(ends_mm)][3];

    for (int n = 0; n < COUNT_OF(ends_mm); n++) {
        memcpy(first_mm[n], ends_mm[n][0], sizeof first_mm[n]);
        memcpy(second_mm[n], ends_mm[n][1], sizeof second_mm[n]);
    }
    for (int kind = 0; kind < TEST_RAY_KINDS; kind++) {
        struct rays rays = test_random_rays(f, COUNT_OF(ends_mm), kind, true);
        rays.first_mm = first_mm[0];
        rays.second_mm = second_mm[0];

        const int64_t count = test_ray_values(&rays), sound = rays_values_per_line(&rays);
        const float *values = test_forward_rays(f, f->backend, &grid, &rays, image);
        const float *back = test_back_rays(f, f->backend, &grid, &rays, ones(f, count));
        assert_that(test_dot(values, values, sound) > 0);
        assert_that(test_dot(values + sound, values + sound, count - sound) == 0);
        rays.count = 1;
        assert_at_most(test_relative_l2(back,
                                        test_back_rays(f, f->backend, &grid, &rays, ones(f, sound)),
                                        grid_voxels(&grid)),
                       1e-7);
    }
}

static void a_line_with_an_unusable_sigma_or_offset_gives_zero(void **state)
{
    struct fixture *f = *state;
    const struct grid grid = centred_grid();
    const float unusable[][2] = {{0, 0}, {-5, 0}, {NAN, 0}, {INFINITY, 0}, {5, NAN}, {5, 1e30f}};
    struct rays ray = one_line(POINT(-90, 1, 2), POINT(90, 1, 2));

    ray.tof = (struct tof){.bins = 5, .bin_mm = 10, .sigmas = 3};
    for (int n = 0; n < 2 * COUNT_OF(unusable); n++) {
        ray.rule = n % 2 ? RAY_RULE_PARALLELPROJ_1 : RAY_RULE_PETRECON;
        ray.line_sigma_mm = &unusable[n / 2][0];
        ray.line_offset_mm = &unusable[n / 2][1];

        const float *values =
            test_forward_rays(f, f->backend, &grid, &ray, ones(f, grid_voxels(&grid)));
        const float *back = test_back_rays(f, f->backend, &grid, &ray, ones(f, 5));
        assert_that(test_dot(values, values, 5) == 0);
        assert_that(test_dot(back, back, grid_voxels(&grid)) == 0);
    }
}

static void an_event_lands_towards_its_first_end(void **state)
{
    struct fixture *f = *state;
    const struct grid grid = centred_grid();
    const int64_t voxels = grid_voxels(&grid);
    struct rays event = one_line(POINT(84, 59, 3), POINT(-76, -61, 3));
    const float *image = NULL;
    double mass = 0, moment_mm[3] = {0};

    event.tof = (struct tof){.bins = 1, .bin_mm = 8, .sigma_mm = 5, .sigmas = 4};
    event.tof_bin = (const int16_t[]){2};
    event.offset_mm = 4;
    image = test_back_rays(f, f->backend, &grid, &event, ones(f, 1));
    for (int64_t j = 0; j < voxels; j++) {
        int voxel[3];
        grid_voxel(&grid, j, voxel);
        mass += image[j];
        for (int k = 0; k < 3; k++)
            moment_mm[k] += image[j] * grid_position_mm(&grid, k, voxel[k]);
    }
    /* 20 mm from the middle, (4, -1, 3), along (0.8, 0.6, 0); the weights integrate to a bin. */
    assert_near(mass, 8, 1e-3);
    for (int k = 0; k < 3; k++)
        assert_near(moment_mm[k] / mass, POINT(20, 11, 3)[k], 1e-2);

    struct rays swapped = event;
    swapped.first_mm = event.second_mm;
    swapped.second_mm = event.first_mm;
    swapped.tof_bin = (const int16_t[]){-2};
    swapped.offset_mm = -4;
    assert_memory_equal(test_back_rays(f, f->backend, &grid, &swapped, ones(f, 1)), image,
                        voxels * sizeof *image);
}

static void a_central_plate_gives_a_gaussian_on_oblique_lines(void **state)
{
    struct fixture *f = *state;
    const struct grid grid = centred_grid();
    float *plate = test_host(f, grid_voxels(&grid), sizeof *plate);

    for (int n = 0; n < grid.size[1] * grid.size[2]; n++)
        plate[grid_index(&grid, 20, 0, 0) + n] = 1;
    for (int z_mm = -270; z_mm <= 270; z_mm += 90) {
        struct rays ray =
            one_line(POINT(300, 40, 5.0f + (float)z_mm), POINT(-300, -50, 5.0f - (float)z_mm));
        const double thickness_mm = 2 * hypot(hypot(600, 90), 2 * z_mm) / 600;
        ray.tof = (struct tof){.bins = 7, .bin_mm = 20, .sigma_mm = 15, .sigmas = 6};

        const float *values = test_forward_rays(f, f->backend, &grid, &ray, plate);
        for (int bin = -3; bin <= 3; bin++) {
            const double share =
                (erf((bin + 0.5) * 20 / 15 / M_SQRT2) - erf((bin - 0.5) * 20 / 15 / M_SQRT2)) / 2;
            assert_near(values[bin + 3], thickness_mm * share, 1e-5);
        }
    }
}

static void bins_sum_to_the_line_and_equal_their_events(void **state)
{
    struct fixture *f = *state;
    const struct grid grid = centred_grid();
    const float *image = test_random(f, grid_voxels(&grid), 1, 0, 1);
    /* Usual; 10 ps with wide bins; very fine bins; voxels wider than bins, with a tiny sigma. */
    const struct tof settings[] = {
        {15, 25, 24, 3}, {5, 60, 0.64f, 3}, {301, 1, 20, 3}, {301, 0.5f, 1e-6f, 3}};
    struct rays ray = one_line(POINT(300, 140, 35), POINT(-300, -150, -20));
    const float whole = *test_forward_rays(f, f->backend, &grid, &ray, image);

    for (int n = 0; n < COUNT_OF(settings); n++) {
        const int bins = settings[n].bins;
        ray.tof = settings[n];
        ray.tof_bin = NULL;

        /* What the cut-off loses varies by less than this along the line. */
        const float *values = test_forward_rays(f, f->backend, &grid, &ray, image);
        assert_near(test_dot(values, ones(f, bins), bins) / whole, 1, 1e-3);
        for (int bin = -2; bin <= 2; bin++) {
            ray.tof_bin = (const int16_t[]){(int16_t)bin};
            assert_near(*test_forward_rays(f, f->backend, &grid, &ray, image),
                        values[bins / 2 + bin], 1e-6 * whole);
        }
    }
}

static void bins_that_cancel_are_still_back_projected(void **state)
{
    struct fixture *f = *state;
    const struct grid grid = centred_grid();
    struct rays ray = one_line(POINT(90, 0, 0), POINT(-90, 0, 0));

    ray.tof = (struct tof){.bins = 3, .bin_mm = 20, .sigma_mm = 1, .sigmas = 3};

    const float *image = test_back_rays(f, f->backend, &grid, &ray, (const float[]){-1, 0, 1});
    assert_near(image[grid_index(&grid, 30, 14, 11)], 2, 1e-5);
    assert_near(image[grid_index(&grid, 10, 14, 11)], -2, 1e-5);
}

/* The image is 9 GB of untouched zero pages on the CPU. */
static void voxels_beyond_two_to_the_31_are_reached(void **state)
{
    struct fixture *f = *state;
    const struct grid grid = {{2049, 1024, 1024}, {1, 1, 1}, {0, 0, 0}};
    const struct rays host = one_line(POINT(2048, 1023, 1000), POINT(2048, 1023, 1100));
    const struct rays ray = test_upload_rays(f, &f->pool, &host);
    float *value = test_poisoned(f, 1);
    float *image = pool_alloc(&f->pool, grid_voxels(&grid), sizeof *image, &f->err);

    if (!image)
        skip();
    assert_ok(f, vector_fill(f->backend, 1, image + grid_voxels(&grid) - 1, 5, &f->err));
    assert_ok(f, rays_forward(f->backend, &grid, &ray, image, value, &f->err));
    assert_that(*test_download(f, value, 1) == 5);
}

BACKEND_SUITE(TEST(lines_from_face_to_face_give_their_chords),
              TEST(lines_through_corners_or_ending_inside_give_their_chords),
              TEST(a_linear_image_integrates_to_its_value_at_the_middle),
              TEST(degenerate_lines_give_zero_and_leave_their_neighbour_alone),
              TEST(a_line_with_an_unusable_sigma_or_offset_gives_zero),
              TEST(an_event_lands_towards_its_first_end),
              TEST(a_central_plate_gives_a_gaussian_on_oblique_lines),
              TEST(bins_sum_to_the_line_and_equal_their_events),
              TEST(bins_that_cancel_are_still_back_projected),
              TEST(voxels_beyond_two_to_the_31_are_reached))
