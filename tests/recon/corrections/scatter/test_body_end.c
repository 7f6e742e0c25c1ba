#include "recon/corrections/scatter/body_end.h"
#include "tests/support/suite.h"

enum {
    SIDE = 31,
    PLANES = 40,
    KNOWN = 24,
    COLUMNS = SIDE * SIDE,
};

struct beyond {
    double guessed, real; /* activity in the 80 mm beyond the known planes */
};

/* A long cylinder of activity 1, with an ellipsoid of 100 whose middle lies `beyond_mm` past the
 * known planes. Both ends must be treated alike. */
static struct beyond guess(struct fixture *f, int direction, float beyond_mm, float half_length_mm)
{
    const struct grid grid = {{SIDE, SIDE, PLANES}, {10, 10, 10}, {-150, -150, 0}};
    const int last = direction > 0 ? KNOWN - 1 : PLANES - KNOWN;
    float *activity = test_host(f, grid_voxels(&grid), sizeof *activity);
    float *matter = test_host(f, grid_voxels(&grid), sizeof *matter);
    bool is_known[PLANES];
    struct body_end end = {.even = test_host(f, COLUMNS, sizeof(float)),
                           .hot = test_host(f, COLUMNS, sizeof(float))};
    struct beyond beyond = {0, 0};

    for (int64_t i = 0; i < grid_voxels(&grid); i++) {
        int v[3];

        grid_voxel(&grid, i, v);

        const int outwards = (v[2] - last) * direction;
        const float across_mm =
            hypotf(grid_position_mm(&grid, 0, v[0]), grid_position_mm(&grid, 1, v[1]));
        const float along_mm = 10 * (float)outwards - 5 - beyond_mm;
        is_known[v[2]] = outwards <= 0;
        matter[i] = across_mm < 130;

        const float depth_voxels = 4 * (1 - hypotf(across_mm / 40, along_mm / half_length_mm));
        activity[i] = matter[i] + 99 * fminf(fmaxf(0.5f + depth_voxels, 0), 1);
        beyond.real += outwards > 0 && outwards <= 8 ? activity[i] : 0;
    }
    body_end_describe(&(struct known_planes){grid, activity, matter, is_known}, last, direction,
                      test_host(f, (int64_t)2 * COLUMNS, sizeof(float)), &end);
    for (int n = 1; n <= 8; n++)
        for (int64_t column = 0; column < COLUMNS; column++)
            beyond.guessed += (end.even[column] + body_end_hot_gain(&end, n) * end.hot[column]) *
                              matter[column * PLANES];
    return beyond;
}

static void an_organ_ends_and_a_rod_goes_on(void **state)
{
    const struct {
        float beyond_mm, half_length_mm, tolerance;
    } cases[] = {{-150, 40, 0.001f}, {-40, 40, 0.2f}, {-20, 40, 0.2f},
                 {0, 40, 0.2f},      {20, 40, 0.2f},  {0, 1e4f, 0.2f}};

    for (int n = 0; n < 2 * COUNT_OF(cases); n++) {
        const struct beyond beyond =
            guess(*state, n % 2 ? 1 : -1, cases[n / 2].beyond_mm, cases[n / 2].half_length_mm);

        print_message("%g mm: %.3f\n", cases[n / 2].beyond_mm, beyond.guessed / beyond.real);
        assert_near(beyond.guessed / beyond.real, 1, cases[n / 2].tolerance);
    }
}

SUITE(TEST(an_organ_ends_and_a_rod_goes_on))
