#include "recon/solvers/analytic/axial.h"
#include "recon/solvers/analytic/ramp.h"
#include "recon/solvers/analytic/transmission.h"
#include "tests/support/suite.h"

static void the_ramp_is_a_convolution_without_wrapping(void **state)
{
    struct fixture *f = *state;
    const int widths[] = {1, 2, 37, 64, 301};

    for (int n = 0; n < COUNT_OF(widths); n++) {
        const int columns = widths[n], count = 6 * columns;
        const float *rows = test_random(f, count, 1, -1, 3);
        float *filtered = test_random(f, count, 1, -1, 3);

        assert_ok(f, ramp_filter(&(struct ramp_options){RAMP_PLAIN, 1}, filtered, columns, 3, 2,
                                 &f->err));
        for (int i = 0; i < count; i++) {
            double sum = rows[i] / 4;
            for (int j = i - i % columns; j < i - i % columns + columns; j++)
                sum -= (i - j) % 2 ? rows[j] / pow(M_PI * (i - j), 2) : 0;
            assert_near(filtered[i], sum, 1e-6);
        }
    }
}

/* What is left of a wave, far from the row's ends. */
static double response(struct fixture *f, struct ramp_options options, double cycles_per_pixel)
{
    float row[2001];

    for (int i = 0; i < COUNT_OF(row); i++)
        row[i] = (float)cos(2 * M_PI * cycles_per_pixel * (i - 1000));
    assert_ok(f, ramp_filter(&options, row, COUNT_OF(row), 1, 1, &f->err));
    return row[1000];
}

static void windows_have_their_textbook_responses(void **state)
{
    struct fixture *f = *state;

    assert_near(response(f, (struct ramp_options){RAMP_PLAIN, 1}, 0.25), 0.25, 1e-4);
    assert_near(response(f, (struct ramp_options){RAMP_SHEPP_LOGAN, 1}, 0.25), sin(M_PI / 4) / M_PI,
                1e-4);
    assert_near(response(f, (struct ramp_options){RAMP_HANN, 1}, 0.25), 0.125, 1e-4);
    assert_near(response(f, (struct ramp_options){RAMP_HANN, 0.5}, 0.125), 0.0625, 1e-4);
    assert_near(response(f, (struct ramp_options){RAMP_HANN, 0.5}, 0.3), 0, 1e-4);
}

static void slices_stand_at_their_own_height(void **state)
{
    struct fixture *f = *state;
    const double plane_mm[] = {4, 0, 2, 6, 8, 10, 12};
    const float thickness_mm[] = {0.3f, 2, 4};

    for (int n = 0; n < COUNT_OF(thickness_mm); n++) {
        const struct grid grid = {{1, 1, 40}, {1, 1, thickness_mm[n]}, {0, 0, -4}};
        struct axial_map map;

        assert_ok(f,
                  axial_map_build(&grid, plane_mm, COUNT_OF(plane_mm), 1, &f->pool, &map, &f->err));
        for (int z = 0; z < 40; z++) {
            const double z_mm = grid_position_mm(&grid, 2, z);
            double height_mm = 0;

            for (int m = map.first[z]; m < map.first[z + 1]; m++)
                height_mm += map.members[m].weight * plane_mm[map.members[m].plane];
            if (z_mm >= 2 && z_mm <= 10)
                assert_near(height_mm, z_mm, 1e-3);
            assert_that((map.first[z] < map.first[z + 1]) == (z_mm > -1.01 && z_mm < 13));
        }
    }
}

static void counts_without_a_logarithm_are_interpolated(void **state)
{
    struct fixture *f = *state;
    const struct ct_geometry geometry = {CT_BEAM_CONE, 6, 4, 2, NULL};
    float flat[4][6], dark[4][6], counts[2][4][6];
    const struct flat_field field = {flat[0], dark[0]};
    struct transmission_faults faults;

    for (int j = 0; j < 4; j++)
        for (int i = 0; i < 6; i++) {
            dark[j][i] = (float)(10 + i);
            flat[j][i] = j == 2 ? 3 : 1000;
            counts[0][j][i] = counts[1][j][i] =
                dark[j][i] + (1000 - dark[j][i]) * expf(-0.1f * (float)i - 0.3f * (float)j);
        }
    counts[1][0][2] = dark[0][2];
    counts[1][0][3] = 0;
    assert_ok(f, transmission_to_integrals(&geometry, &field, counts[0][0], &faults, &f->err));
    assert_int_equal(faults.dead_pixels, 6);
    assert_int_equal(faults.dark_values, 2);
    for (int j = 0; j < 4; j++)
        for (int i = 0; i < 6; i++)
            assert_near(counts[1][j][i], 0.1 * i + 0.3 * j, 1e-6);

    assert_refused(f, transmission_to_integrals(&geometry, &field, counts[0][0], &faults, &f->err),
                   "most counts of view 1");
    assert_refused(f,
                   transmission_to_integrals(&geometry, &(struct flat_field){dark[0], flat[0]},
                                             counts[0][0], &faults, &f->err),
                   "swapped");
}

SUITE(TEST(the_ramp_is_a_convolution_without_wrapping), TEST(windows_have_their_textbook_responses),
      TEST(slices_stand_at_their_own_height), TEST(counts_without_a_logarithm_are_interpolated))
