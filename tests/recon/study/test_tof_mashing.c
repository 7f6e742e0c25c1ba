#include "recon/study/tof_mashing.h"
#include "tests/support/study.h"

enum {
    MOST_BINS = 33,
    EVENTS_PER_BIN = 2000
};

static void events_and_sinograms_are_shared_alike_and_none_is_lost(void **state)
{
    struct fixture *f = *state;
    struct event *events = test_host(f, (int64_t)MOST_BINS * EVENTS_PER_BIN, sizeof *events);

    for (int bins = 3; bins <= MOST_BINS; bins += 10)
        for (int factor = 1; factor <= bins; factor++) {
            const struct tof_mashing mashing = tof_mashing_of(bins, factor, true, false);
            float fine[MOST_BINS], expected[MOST_BINS], found[MOST_BINS] = {0};
            int count = 0;

            assert_that(mashing.mashed % 2 == 1 && mashing.mashed * factor >= bins);
            assert_that((mashing.mashed - 2) * factor < bins);
            for (int bin = 0; bin < bins; bin++) {
                const int own = EVENTS_PER_BIN >> bin % 3;

                fine[bin] = (float)own;
                for (int n = 0; n < own; n++)
                    events[count++].tof_bin = bin - bins / 2;
            }
            tof_mash_chords(mashing, fine, 1, 1, expected);
            tof_mash_events(mashing, events, 0, count);
            for (int i = 0; i < count; i++) {
                assert_at_most(fabs((double)events[i].tof_bin), mashing.mashed / 2.0);
                found[events[i].tof_bin + mashing.mashed / 2]++;
            }
            /* Four standard deviations of the lots at both edges. */
            for (int bin = 0; bin < mashing.mashed; bin++)
                assert_near(found[bin], expected[bin],
                            bins % mashing.mashed == 0 ? 0 : 4 * sqrt(EVENTS_PER_BIN / 2.0));
        }
}

static void a_shared_bin_is_split_by_length(void **state)
{
    const struct tof_mashing mashing = tof_mashing_of(5, 2, true, false);
    const float fine[] = {3, 6, 9, 12, 15};
    struct event beyond[] = {{.tof_bin = -3}, {.tof_bin = 3}};
    float mashed[3];

    (void)state;
    tof_mash_chords(mashing, fine, 1, 1, mashed);
    assert_near(mashed[0], 3 + 4, 1e-5);
    assert_near(mashed[1], 2 + 9 + 4, 1e-5);
    assert_near(mashed[2], 8 + 15, 1e-5);
    assert_near(tof_mashing_variance(mashing), 2.0 / 9, 1e-12);
    tof_mash_events(mashing, beyond, 0, 2);
    assert_that(beyond[0].tof_bin > 1 && beyond[1].tof_bin > 1);
}

SUITE(TEST(events_and_sinograms_are_shared_alike_and_none_is_lost),
      TEST(a_shared_bin_is_split_by_length))
