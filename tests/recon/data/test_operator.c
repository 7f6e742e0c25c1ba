/* The model as a linear operator, against the likelihood of a measurement that solvers would use.
 */
#include "recon/data/bands.h"
#include "recon/data/operator.h"
#include "tests/support/small_scan.h"

struct loaded {
    struct measurement *data;
    struct likelihood *likelihood;
    struct data_operator *op;
};

static struct loaded load(struct fixture *f, struct small_scan *scan, bool listmode,
                          const struct measurement_options *options)
{
    struct loaded l = {0};

    assert_ok(f, listmode ? event_measurement_create(scan->system, scan->events, options, &l.data,
                                                     &f->err)
                          : sinogram_measurement_create(scan->system, scan->prompts, options,
                                                        &l.data, &f->err));
    assert_ok(f, likelihood_create(l.data, scan->sensitivity, &l.likelihood, &f->err));
    assert_ok(f, operator_create(l.likelihood, (struct watcher){0}, &l.op, &f->err));
    return l;
}

/* The arrays of values start off a boundary of 16 bytes, as a caller's may. */
static void assert_back_ratio(struct fixture *f, struct data_operator *op, int subset,
                              const float *image, const float *expected, int64_t voxels)
{
    const int64_t count = operator_values(op, subset);
    float *trues = test_poisoned(f, count + 1) + 1, *prompts = test_poisoned(f, count),
          *background = test_poisoned(f, count), *back = test_poisoned(f, voxels);

    assert_ok(f, operator_forward(op, subset, image, trues, &f->err) ||
                     operator_prompts(op, subset, prompts, &f->err) ||
                     operator_background(op, subset, background, &f->err));

    const float *t = test_download(f, trues, count), *b = test_download(f, background, count);
    const float *y = test_download(f, prompts, count);
    float *ratio = test_host(f, count + 1, sizeof *ratio);
    for (int64_t i = 0; i < count; i++)
        ratio[i + 1] = y[i] > 0 ? y[i] / (t[i] + b[i]) : 0;
    assert_ok(f, operator_back(op, subset, test_upload(f, ratio, count + 1) + 1, back, &f->err));

    const float *found = test_download(f, back, voxels);
    assert_at_most(test_relative_l2(found, expected, voxels), 1e-5);
    assert_near(test_dot(found, test_download(f, image, voxels), voxels) /
                    test_dot(t, ratio + 1, count),
                1, 1e-5);
}

static void projections_give_the_solvers_back_ratio(void **state)
{
    enum {
        SUBSETS = 3
    };
    struct fixture *f = *state;
    struct small_scan *scan =
        small_scan_create(f, (struct small_scan_options){
                                 f->backend, true, 3e4, .randoms_fraction = 0.2, .psf_fwhm_mm = 5});
    const int64_t voxels = scan->system->voxels;
    float *image = test_upload(f, test_random(f, voxels, 1, 0.5f, 1), voxels);
    float *back = test_poisoned(f, voxels);

    assert_ok(f, system_mask(scan->system, image, &f->err));
    for (int listmode = 0; listmode < 2; listmode++) {
        struct likelihood *solvers = small_scan_likelihood(f, scan, listmode, SUBSETS, INT64_MAX);
        /* Everything is streamed, and a subset of events has several batches. */
        const struct measurement_options options = {
            .model = &scan->model, .subsets = SUBSETS, .needs = {true, 4000}};
        const struct loaded l = load(f, scan, listmode, &options);
        float *sum = test_host(f, voxels, sizeof *sum);

        for (int subset = 0; subset < SUBSETS; subset++) {
            assert_ok(f, likelihood_back_ratio(solvers, subset, image, back, NULL, &f->err));

            const float *share = test_download(f, back, voxels);
            for (int64_t i = 0; i < voxels; i++)
                sum[i] += share[i];
            if (subset == 1)
                assert_back_ratio(f, l.op, subset, image, share, voxels);
        }
        assert_back_ratio(f, l.op, ALL_SUBSETS, image, sum, voxels);

        struct likelihood_fit fit = {0};
        double value = 0;
        assert_ok(f, likelihood_evaluate(solvers, image, &fit, &f->err) ||
                         operator_log_likelihood(l.op, image, &value, &f->err));
        assert_near(value / fit.value, 1, 1e-6);
        operator_destroy(l.op);
        likelihood_destroy(l.likelihood);
        measurement_destroy(l.data);
    }
    small_scan_destroy(scan);
}

/* The voxels that its line misses must not notice it. */
static void a_huge_value_leaves_the_other_events_their_share(void **state)
{
    struct fixture *f = *state;
    struct small_scan *scan = small_scan_create(
        f, (struct small_scan_options){f->backend, true, 3e4, .randoms_fraction = 0.2});
    const struct measurement_options options = {
        .model = &scan->model, .subsets = 1, .budget_bytes = INT64_MAX, .needs = {true, 4000}};

    small_scan_likelihood(f, scan, true, 1, INT64_MAX); /* makes the sensitivity */

    const struct loaded l = load(f, scan, true, &options);
    const int64_t voxels = scan->system->voxels, count = operator_values(l.op, ALL_SUBSETS);
    float *values = test_random(f, count, 1, 0.5f, 1), *back = test_poisoned(f, voxels);
    const float *images[2];
    int64_t same = 0, raised = 0;

    for (int n = 0; n < 2; n++) {
        values[count / 2] = n == 0 ? 0 : 1e30f;
        assert_ok(
            f, bands_back(l.op, l.data, ALL_SUBSETS, test_upload(f, values, count), back, &f->err));
        images[n] = test_download(f, back, voxels);
    }
    for (int64_t i = 0; i < voxels; i++) {
        same += fabsf(images[1][i] - images[0][i]) <= 1e-5f * images[0][i];
        raised += images[1][i] > 1e10f * images[0][i];
    }
    assert_int_equal(same + raised, voxels);
    assert_that(raised > 0 && raised < voxels / 10);
    operator_destroy(l.op);
    likelihood_destroy(l.likelihood);
    measurement_destroy(l.data);
    small_scan_destroy(scan);
}

BACKEND_SUITE(TEST(projections_give_the_solvers_back_ratio),
              TEST(a_huge_value_leaves_the_other_events_their_share))
