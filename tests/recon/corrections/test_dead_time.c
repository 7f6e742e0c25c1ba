#include "recon/corrections/dead_time.h"
#include "tests/support/corrections.h"
#include "tests/support/mmr.h"

static double live_share(double bucket_per_s)
{
    const double s = bucket_per_s / 2;

    return 1 - 1.1160e-6 * s + 4.8832e-13 * s * s;
}

/* Position 0 is the gap that ends the last bucket of a ring. */
static int bucket_of(int crystal)
{
    const int position = crystal % 504;

    return 28 * (crystal / 504 / 8) + (position == 0 ? 27 : (position - 1) / 18);
}

static void a_bin_has_the_mean_of_its_pairs_of_buckets(void **state)
{
    struct fixture *f = *state;
    struct layout *layout =
        make_layout(f, mmr_scanner(), (struct sinogram_binning){3, 1, 2, 3}, NULL);
    const float *shares = test_random(f, MMR_BUCKETS, 1, 0.7f, 1);
    const int64_t size = layout_lines(layout, every_view(layout));
    float *means = test_host(f, size, sizeof *means), *counts = test_host(f, size, sizeof *counts);
    struct live_shares live;
    struct term *term = NULL;
    int64_t *lines, count;
    const struct event *pairs = every_pair(f, layout, &lines, &count);

    for (int n = 0; n < MMR_BUCKETS; n++)
        live.of_bucket[n] = shares[n];
    assert_ok(f, dead_time_term_create(layout, &live, &term, &f->err));

    const float *of_pair = values_of_events(f, term, pairs, count);
    for (int64_t i = 0; i < count; i++) {
        const float product =
            shares[bucket_of(pairs[i].crystal[0])] * shares[bucket_of(pairs[i].crystal[1])];

        assert_near(of_pair[i], product, 1e-6);
        means[lines[i]] += (product - means[lines[i]]) / ++counts[lines[i]];
    }
    assert_at_most(test_relative_l2(values_of_views(f, term, every_view(layout)), means, size),
                   1e-6);
    term_destroy(term);
    layout_destroy(layout);
}

static void reports_count_by_their_time_and_their_rate(void **state)
{
    const struct dead_time_model model = dead_time_model_of(NULL, NULL);
    const struct singles_report reports[] = {{0, 3, 1e5f}, {2000, 3, 0}, {4000, 3, 3e5f}};
    struct live_shares live;

    (void)state;
    assert_that(dead_time_of_reports(&model, reports, 3, 0, 3000, &live));
    assert_near(live.of_bucket[3], (2 * live_share(1e5) + 3 * live_share(3e5)) / 5, 1e-6);
    assert_near(live.of_bucket[100], live.of_bucket[3], 1e-6);
    assert_that(dead_time_of_reports(&model, reports, 3, 90000, 90100, &live));
    assert_near(live.of_bucket[3], live_share(3e5), 1e-6);
    assert_that(!dead_time_of_reports(&model, reports + 1, 1, 0, 3000, &live));
    assert_that(isnan(dead_time_live_share(&model, 0, 3e6)));
}

static void frames_share_a_pattern_only_within_the_tolerance(void **state)
{
    struct fixture *f = *state;
    struct live_shares patterns[40], shared;
    const float *drift = test_random(f, MMR_BUCKETS, 2, -5e-4f, 5e-4f);
    int runs = 0;

    for (int frame = 0; frame < COUNT_OF(patterns); frame++)
        for (int n = 0; n < MMR_BUCKETS; n++)
            patterns[frame].of_bucket[n] = 1 + (float)frame * drift[n];
    for (int first = 0; first < COUNT_OF(patterns); runs++) {
        bool is_even = false;
        const int end =
            first + dead_time_share_pattern(patterns + first, COUNT_OF(patterns) - first, &shared,
                                            &is_even);

        for (; first < end; first++)
            for (int n = 0; n < MMR_BUCKETS; n++)
                assert_near(shared.of_bucket[n], patterns[first].of_bucket[n],
                            DEAD_TIME_PATTERN_TOLERANCE + 1e-6);
    }
    assert_int_equal(runs, 4);
}

BACKEND_SUITE(TEST(a_bin_has_the_mean_of_its_pairs_of_buckets),
              TEST(reports_count_by_their_time_and_their_rate),
              TEST(frames_share_a_pattern_only_within_the_tolerance))
