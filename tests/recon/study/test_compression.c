#include "core/random.h"
#include "recon/study/compression.h"
#include "tests/support/study.h"

enum {
    RINGS = 16
};

/* An object that fades towards one end, with `counts` for a ring pair at the other. */
static bool is_judged_mean(struct fixture *f, int span, double counts, bool is_mean, uint64_t seed)
{
    const struct scanner scanner = {.rings = RINGS, .crystals_per_ring = 64};
    struct sinogram_shape *shape = test_host(f, 1, sizeof *shape);
    struct random random = random_stream(seed, 0);
    double totals[RINGS * RINGS] = {0}, pairs[RINGS * RINGS] = {0};
    bool judged = false;

    assert_ok(f, sinogram_shape_from_binning(
                     &scanner, &(struct sinogram_binning){span, RINGS - 1, 1, 31}, shape, &f->err));
    for (int first = 0; first < RINGS; first++)
        for (int second = 0; second < RINGS; second++) {
            const int plane = sinogram_shape_plane(shape, first, second);

            totals[plane] += random_poisson(&random, counts * (1 - 0.02 * (first + second)));
            pairs[plane]++;
        }
    for (int plane = 0; is_mean && plane < shape->planes; plane++)
        totals[plane] /= pairs[plane];
    assert_ok(f, compression_is_mean(shape, totals, !is_mean, &judged, &f->err));
    return judged;
}

static void means_are_found_and_sums_are_never_taken_for_them(void **state)
{
    struct fixture *f = *state;
    const int spans[] = {2, 3, 7, 11, 31};

    for (int n = 0; n < COUNT_OF(spans); n++)
        for (uint64_t seed = 0; seed < 40; seed++) {
            assert_that(is_judged_mean(f, spans[n], 1e4, true, seed));
            assert_that(!is_judged_mean(f, spans[n], pow(10, (double)(seed % 8) - 2), false, seed));
        }
}

SUITE(TEST(means_are_found_and_sums_are_never_taken_for_them))
