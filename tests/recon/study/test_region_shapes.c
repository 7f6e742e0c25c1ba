#include "recon/study/region_shapes.h"
#include "tests/support/suite.h"

static const struct volume shape = {{41, 37, 29}, 1, .affine = {{-2}, {0, 2.5}, {0, 0, 3}}};

static double radius_mm(int64_t i)
{
    const int x = (int)(i % 41), y = (int)(i / 41 % 37), z = (int)(i / 41 / 37);

    return hypot(hypot(2 * (x - 20), 2.5 * (y - 18)), 3 * (z - 14));
}

static struct region_map label_ball(struct fixture *f, double ball_mm)
{
    float *labels = test_host(f, volume_voxels(&shape), sizeof *labels);
    struct region_map map;

    for (int64_t i = 0; i < volume_voxels(&shape); i++)
        labels[i] = radius_mm(i) < ball_mm ? 5 : i == 0 ? 9 : 0;
    assert_ok(f, region_map_build(labels, volume_voxels(&shape), &f->pool, &map, &f->err));
    return map;
}

static void the_inside_keeps_its_margin_or_a_quarter(void **state)
{
    struct fixture *f = *state;
    const double cases[][2] = {{40, 40 - REGION_MARGIN_MM}, {16, 16 * 0.63}};

    for (int n = 0; n < COUNT_OF(cases); n++) {
        const struct region_map map = label_ball(f, cases[n][0]);
        const uint8_t *inside = region_inside(&shape, &map, 5, &f->pool, &f->err);

        assert_that(inside);
        for (int64_t i = 0; i < volume_voxels(&shape); i++)
            if (fabs(radius_mm(i) - cases[n][1]) > 2) /* the shortest side of a voxel */
                assert_int_equal(inside[i], radius_mm(i) < cases[n][1]);
    }
}

static void the_peak_is_the_mean_of_a_millilitre(void **state)
{
    struct fixture *f = *state;
    const struct region_map map = label_ball(f, 30);
    float *image = test_host(f, volume_voxels(&shape), sizeof *image);
    double peaks[2];

    for (int64_t i = 0; i < volume_voxels(&shape); i++)
        image[i] = radius_mm(i) == 0 ? 1007 : 7;
    assert_ok(f, region_peaks(&shape, image, &map, peaks, &f->err));
    assert_near(peaks[0], 7 + 2 * 2.5 * 3, 0.02); /* the voxel's share of 1000 mm³ */
    assert_that(isnan(peaks[1]));
}

SUITE(TEST(the_inside_keeps_its_margin_or_a_quarter), TEST(the_peak_is_the_mean_of_a_millilitre))
