#include "recon/data/holdout.h"
#include "tests/support/small_scan.h"

enum {
    VIEWS = 4,
    VIEW_BINS = 5000,
    BINS = VIEWS * VIEW_BINS
};

static const struct view_range all_views = {0, 1, VIEWS};

static float *thin(struct fixture *f, struct holdout holdout, struct view_range views, float counts)
{
    float *values = test_host(f, BINS, sizeof *values);

    for (int i = 0; i < BINS; i++)
        values[i] = counts;
    values = test_upload(f, values, BINS);
    assert_ok(f, holdout_thin_views(f->backend, &holdout, views, VIEW_BINS, values, &f->err));
    return test_download(f, values, BINS);
}

static void the_parts_are_binomial_and_add_up(void **state)
{
    struct fixture *f = *state;
    const float counts[] = {1, 7, 300, 1e6f};
    const double p = 0.2;

    for (int n = 0; n < COUNT_OF(counts); n++) {
        const float *held = thin(f, (struct holdout){p, 3, true, 0}, all_views, counts[n]);
        const float *kept = thin(f, (struct holdout){p, 3, false, 0}, all_views, counts[n]);
        const double mean = p * counts[n], variance = mean * (1 - p);
        double sum = 0, squares = 0;

        for (int i = 0; i < BINS; i++) {
            assert_that(held[i] >= 0 && kept[i] >= 0 && held[i] + kept[i] == counts[n]);
            sum += held[i] - mean;
            squares += (held[i] - mean) * (held[i] - mean);
        }
        /* Four standard errors. */
        assert_near(sum / BINS, 0, 4 * sqrt(variance / BINS));
        assert_near(squares / BINS / variance, 1, 4 * sqrt(2.25 / BINS));
    }
}

static void replicates_are_binomial_and_hold_every_count(void **state)
{
    struct fixture *f = *state;
    const float counts[] = {1, 32, 33, 1e6f};

    for (int n = 0; n < COUNT_OF(counts); n++) {
        const double mean = 0.25 * counts[n], variance = 0.75 * mean;
        float *sums = test_host(f, BINS, sizeof *sums);

        for (int replicate = 1; replicate <= 4; replicate++) {
            const float *own =
                thin(f, (struct holdout){0.25, 3, true, replicate}, all_views, counts[n]);
            double sum = 0, squares = 0;

            for (int i = 0; i < BINS; i++) {
                sums[i] += own[i];
                sum += own[i] - mean;
                squares += (own[i] - mean) * (own[i] - mean);
            }
            assert_near(sum / BINS, 0, 4 * sqrt(variance / BINS));
            assert_near(squares / BINS / variance, 1, 4 * sqrt(2.25 / BINS));
        }
        for (int i = 0; i < BINS; i++)
            assert_that(sums[i] == counts[n]);
    }
    for (int64_t event = 0; event < 1000; event++) {
        int owners = 0;

        for (int replicate = 1; replicate <= 4; replicate++)
            owners += holdout_takes_event(&(struct holdout){0.25, 3, true, replicate}, event);
        assert_int_equal(owners, 1);
    }
}

static void a_bin_depends_on_the_seed_and_not_on_its_batch(void **state)
{
    struct fixture *f = *state;
    const float *whole = thin(f, (struct holdout){0.3, 3, true, 0}, all_views, 5);
    const float *odd = thin(f, (struct holdout){0.3, 3, true, 0}, (struct view_range){1, 2, 2}, 5);

    assert_that(test_relative_l2(odd + VIEW_BINS, whole + 3L * VIEW_BINS, VIEW_BINS) == 0);
    assert_that(test_relative_l2(odd, whole, VIEW_BINS) > 0.1);
    assert_that(test_relative_l2(thin(f, (struct holdout){0.3, 4, true, 0}, all_views, 5), whole,
                                 VIEW_BINS) > 0.1);
    assert_refused(f,
                   holdout_thin_views(f->backend, &(struct holdout){0.3, 3, true, 0},
                                      (struct view_range){0, 1, 1}, 1,
                                      test_upload(f, (float[]){1.5f}, 1), &f->err),
                   "whole numbers");
}

struct judged {
    struct likelihood_fit fit;
    double counts;
};

static struct judged judge(struct fixture *f, struct small_scan *scan, bool listmode,
                           struct holdout holdout, const float *image)
{
    const struct measurement_options options = {
        .model = &scan->model, .subsets = 3, .budget_bytes = INT64_MAX, .holdout = holdout};
    struct measurement *data = NULL;
    struct likelihood *likelihood = NULL;
    struct judged judged;

    assert_ok(
        f, listmode ? event_measurement_create(scan->system, scan->events, &options, &data, &f->err)
                    : sinogram_measurement_create(scan->system, scan->prompts, &options, &data,
                                                  &f->err));
    assert_ok(f, likelihood_create(data, scan->sensitivity, &likelihood, &f->err));
    assert_ok(f, holdout_evaluate(likelihood, test_upload(f, image, scan->system->voxels),
                                  &judged.fit, &f->err));
    judged.counts = data->totals.counts;
    likelihood_destroy(likelihood);
    measurement_destroy(data);
    return judged;
}

/* With means p m and (1 - p) m, the parts' log-likelihoods are the whole's but for the log(p). */
static void the_likelihoods_of_the_parts_make_up_the_whole(void **state)
{
    struct fixture *f = *state;
    struct small_scan *scan =
        small_scan_create(f, (struct small_scan_options){f->backend, true, 3e4, 0.2, 0});
    const double p = 0.25;

    small_scan_likelihood(f, scan, true, 1, INT64_MAX);
    for (int listmode = 0; listmode < 2; listmode++) {
        const struct judged whole = judge(f, scan, listmode, (struct holdout){0}, scan->truth);
        const struct judged kept =
            judge(f, scan, listmode, (struct holdout){p, 1, false, 0}, scan->truth);
        const struct judged held =
            judge(f, scan, listmode, (struct holdout){p, 1, true, 0}, scan->truth);

        assert_that(kept.counts + held.counts == whole.counts);
        assert_near(held.counts, p * whole.counts, 4 * sqrt(p * (1 - p) * whole.counts));
        assert_near(kept.fit.value + held.fit.value - kept.counts * log(1 - p) -
                        held.counts * log(p),
                    whole.fit.value, 1e-5 * whole.counts);
    }
    small_scan_destroy(scan);
}

static void an_image_gains_nothing_by_its_zeros(void **state)
{
    struct fixture *f = *state;
    struct small_scan *scan =
        small_scan_create(f, (struct small_scan_options){f->backend, false, 3e4, 0, 0});
    const int64_t voxels = scan->system->voxels;
    const struct holdout holdout = {0.25, 1, true, 0};
    float *whole = test_host(f, voxels, sizeof *whole), *half = test_host(f, voxels, sizeof *half);

    /* In these units log(projection) is negative, so that to leave a count out would pay. */
    scan->model.scale *= 1e9;
    for (int64_t i = 0; i < voxels; i++) {
        whole[i] = 1e-9f * scan->truth[i];
        half[i] = i < voxels / 2 ? whole[i] : 0;
    }
    small_scan_likelihood(f, scan, true, 1, INT64_MAX);

    const struct likelihood_fit good = judge(f, scan, false, holdout, whole).fit;
    const struct likelihood_fit bad = judge(f, scan, false, holdout, half).fit;
    assert_that(good.unexplained == 0 && bad.unexplained > 100);
    assert_at_most(bad.value, good.value - 10 * bad.unexplained);
    small_scan_destroy(scan);
}

BACKEND_SUITE(TEST(the_parts_are_binomial_and_add_up),
              TEST(replicates_are_binomial_and_hold_every_count),
              TEST(a_bin_depends_on_the_seed_and_not_on_its_batch),
              TEST(the_likelihoods_of_the_parts_make_up_the_whole),
              TEST(an_image_gains_nothing_by_its_zeros))
