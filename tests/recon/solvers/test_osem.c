#include "recon/solvers/osem.h"
#include "recon/solvers/subsets.h"
#include "tests/support/small_scan.h"

struct recipe {
    bool listmode;
    int subsets, iterations;
    int64_t budget_bytes;
    struct gibbs *penalty;
    struct solver_monitor monitor;
};

static const int64_t plenty = INT64_MAX;

static float *reconstruct(struct fixture *f, struct small_scan *scan, struct recipe recipe)
{
    struct likelihood *likelihood =
        small_scan_likelihood(f, scan, recipe.listmode, recipe.subsets, recipe.budget_bytes);
    const struct osem_options options = {0, recipe.iterations, recipe.penalty,
                                         .monitor = recipe.monitor};
    const int64_t voxels = scan->system->voxels;
    struct pool pool = {.backend = scan->system->backend};
    float *image = pool_alloc(&pool, voxels, sizeof *image, &f->err);
    float *host = test_host(f, voxels, sizeof *host);

    assert_that(image);
    assert_ok(f, osem_uniform_start(likelihood, image, &f->err));
    assert_ok(f, osem_run(likelihood, &options, image, &f->err));
    assert_ok(f, backend_download(pool.backend, host, image, voxels, sizeof *host, &f->err));
    pool_release(&pool);
    return host;
}

static double total(const struct small_scan *scan, const float *image)
{
    double sum = 0;

    for (int64_t i = 0; i < scan->system->voxels; i++)
        sum += image[i];
    return sum;
}

static int keep_report(void *context, const struct iteration_report *report, const float *image,
                       struct error *err)
{
    (void)image, (void)err;
    ((struct iteration_report *)context)[report->iteration - 1] = *report;
    return 0;
}

static void mlem_never_lowers_the_likelihood(void **state)
{
    struct fixture *f = *state;

    for (int tof = 0; tof < 2; tof++) {
        struct small_scan *scan =
            small_scan_create(f, (struct small_scan_options){f->backend, tof, 4e4, 0.2, 6});
        struct iteration_report reports[12] = {0};
        struct likelihood_fit fit;
        const float *image =
            reconstruct(f, scan,
                        (struct recipe){.subsets = 1,
                                        .iterations = COUNT_OF(reports),
                                        .budget_bytes = plenty,
                                        .monitor = {.iteration = keep_report, .context = reports}});

        for (int n = 1; n < COUNT_OF(reports); n++)
            assert_at_most(reports[n - 1].log_likelihood - reports[n].log_likelihood, 0);
        assert_ok(f,
                  likelihood_evaluate(scan->likelihood, test_upload(f, image, scan->system->voxels),
                                      &fit, &f->err));
        assert_at_most(reports[COUNT_OF(reports) - 1].log_likelihood - fit.value, 0);
        /* The noise of 32,000 trues is under 1 %; the rest allows for slow convergence. */
        assert_near(total(scan, image) / total(scan, scan->truth), 1, 0.04);
        small_scan_destroy(scan);
    }
}

static void list_mode_equals_the_sinogram_of_its_events(void **state)
{
    struct fixture *f = *state;

    for (int tof = 0; tof < 2; tof++) {
        struct small_scan *scan =
            small_scan_create(f, (struct small_scan_options){f->backend, tof, 3e4, 0.2, 0});
        struct recipe recipe = {.subsets = 1, .iterations = 10, .budget_bytes = plenty};
        const float *binned = reconstruct(f, scan, recipe);

        recipe.listmode = true;
        assert_at_most(test_relative_l2(reconstruct(f, scan, recipe), binned, scan->system->voxels),
                       1e-3);
        assert_that(scan->data->totals.counts == scan->events.count);
        small_scan_destroy(scan);
    }
}

static void streaming_and_repeating_give_the_same_bytes(void **state)
{
    struct fixture *f = *state;
    struct small_scan *scan =
        small_scan_create(f, (struct small_scan_options){f->backend, true, 3e4, 0.2, 6});
    const size_t bytes = (size_t)scan->system->voxels * sizeof(float);

    for (int listmode = 0; listmode < 2; listmode++) {
        /* Five subsets do not divide the 36 views. */
        struct recipe recipe = {
            .listmode = listmode, .subsets = 5, .iterations = 2, .budget_bytes = plenty};
        const float *resident = reconstruct(f, scan, recipe);
        const int64_t budgets[] = {plenty, 600000, 0};

        for (int n = 0; n < COUNT_OF(budgets); n++) {
            recipe.budget_bytes = budgets[n];
            assert_memory_equal(reconstruct(f, scan, recipe), resident, bytes);
        }
    }
    small_scan_destroy(scan);
}

static void the_backend_agrees_with_the_cpu_at_any_scale(void **state)
{
    struct fixture *f = *state;
    struct small_scan *cpu =
        small_scan_create(f, (struct small_scan_options){f->cpu, true, 5e4, 0.2, 6});
    struct small_scan *scan =
        small_scan_create(f, (struct small_scan_options){f->backend, true, 5e4, 0.2, 6});
    const struct recipe recipe = {.subsets = 4, .iterations = 2, .budget_bytes = plenty};
    const float *reference = reconstruct(f, cpu, recipe);
    const double scales[] = {1e-12, 1e12};

    for (int n = 0; n < COUNT_OF(scales); n++) {
        scan->model.scale = cpu->model.scale * scales[n];
        float *image = reconstruct(f, scan, recipe);
        for (int64_t i = 0; i < scan->system->voxels; i++)
            image[i] *= (float)scales[n];
        /* Each projection agrees to about 1e-5, and there are sixteen. */
        assert_at_most(test_relative_l2(image, reference, scan->system->voxels), 2e-4);
    }
    small_scan_destroy(scan);
    small_scan_destroy(cpu);
}

static void no_count_or_one_gives_a_finite_image(void **state)
{
    struct fixture *f = *state;
    struct small_scan *scan =
        small_scan_create(f, (struct small_scan_options){f->backend, true, 100, 0, 0});
    struct recipe recipe = {
        .listmode = true, .subsets = 1, .iterations = 3, .budget_bytes = plenty};

    scan->events.count = 1;
    const double one = total(scan, reconstruct(f, scan, recipe));
    assert_that(one > 0 && isfinite(one));
    scan->events.count = 0;
    recipe.subsets = 3;
    assert_that(total(scan, reconstruct(f, scan, recipe)) == 0);
    small_scan_destroy(scan);
}

static void a_huge_beta_is_held_and_counted(void **state)
{
    struct fixture *f = *state;
    struct small_scan *scan =
        small_scan_create(f, (struct small_scan_options){f->backend, false, 2e4, 0, 0});
    const struct gibbs_options options = {
        .grid = scan->system->options.grid, .potential = "quadratic", .beta = 1e6f};
    struct iteration_report reports[3];
    struct recipe recipe = {.subsets = 2,
                            .iterations = COUNT_OF(reports),
                            .budget_bytes = plenty,
                            .monitor = {.iteration = keep_report, .context = reports}};

    assert_ok(f, gibbs_create(f->backend, &options, &recipe.penalty, &f->err));
    const float *image = reconstruct(f, scan, recipe);
    for (int64_t i = 0; i < scan->system->voxels; i++)
        assert_that(image[i] >= 0 && isfinite(image[i]));
    assert_that(reports[2].held_voxels > 100);
    gibbs_destroy(recipe.penalty);
    small_scan_destroy(scan);
}

static double lost_share(const struct small_scan *scan, const float *image)
{
    int inside = 0, lost = 0;

    for (int64_t i = 0; i < scan->system->voxels; i++) {
        inside += scan->truth[i] > 0;
        lost += scan->truth[i] > 0 && image[i] == 0;
    }
    return (double)lost / inside;
}

static void bearable_subsets_keep_voxels_that_more_would_lose(void **state)
{
    struct fixture *f = *state;
    struct small_scan *scan =
        small_scan_create(f, (struct small_scan_options){f->backend, false, 1500, 0, 0});
    struct recipe recipe = {.subsets = max_subsets_for_counts(scan->system, 1500),
                            .iterations = 1,
                            .budget_bytes = plenty};

    assert_that(recipe.subsets > 1);
    assert_at_most(lost_share(scan, reconstruct(f, scan, recipe)), 0.02);
    recipe.subsets = 36;
    assert_at_most(0.5, lost_share(scan, reconstruct(f, scan, recipe)));
    small_scan_destroy(scan);
}

static void the_gradient_and_curvature_match_finite_differences(void **state)
{
    struct fixture *f = *state;
    struct small_scan *scan =
        small_scan_create(f, (struct small_scan_options){f->backend, true, 2e4, 0.2, 6});
    struct likelihood *likelihood = small_scan_likelihood(f, scan, false, 1, plenty);
    const struct scaled_image sensitivity = likelihood_total_sensitivity(likelihood);
    const int64_t voxels = scan->system->voxels;
    const float *s = test_download(f, sensitivity.values, voxels), step = 0.01f;
    float *direction = test_random(f, voxels, 1, 0, 1), *x = test_host(f, voxels, sizeof *x);
    float *back = test_poisoned(f, voxels);
    double value[3], slope[3];

    for (int n = 2; n >= 0; n--) {
        for (int64_t i = 0; i < voxels; i++) {
            direction[i] *= s[i] > 0;
            x[i] = (s[i] > 0) + (n == 2 ? -step : (float)n * step) * direction[i];
        }
        assert_ok(f, likelihood_back_ratio(likelihood, 0, test_upload(f, x, voxels), back,
                                           &value[n], &f->err));
        slope[n] = test_dot(test_download(f, back, voxels), direction, voxels) -
                   sensitivity.factor * test_dot(s, direction, voxels);
    }
    assert_ok(f, likelihood_curvature(likelihood, test_upload(f, x, voxels),
                                      test_upload(f, direction, voxels), back, &f->err));
    assert_near((value[1] - value[2]) / (2 * step) / slope[0], 1, 1e-3);
    assert_near((slope[2] - slope[1]) / (2 * step) /
                    test_dot(test_download(f, back, voxels), direction, voxels),
                1, 1e-3);
    small_scan_destroy(scan);
}

/* They would slow a CPU's projections several times. */
static void few_counts_leave_no_denormal_voxels(void **state)
{
    struct fixture *f = *state;
    struct small_scan *scan =
        small_scan_create(f, (struct small_scan_options){f->backend, false, 300, 0, 0});
    const float *image = reconstruct(
        f, scan,
        (struct recipe){.listmode = true, .subsets = 1, .iterations = 60, .budget_bytes = plenty});
    const double mean = total(scan, image) / (double)scan->system->voxels;
    int64_t faint = 0;

    for (int64_t i = 0; i < scan->system->voxels; i++) {
        assert_that(fpclassify(image[i]) != FP_SUBNORMAL);
        faint += image[i] > 0 && image[i] < 1e-18 * mean;
    }
    assert_that(faint > 100);
    small_scan_destroy(scan);
}

BACKEND_SUITE(TEST(few_counts_leave_no_denormal_voxels), TEST(mlem_never_lowers_the_likelihood),
              TEST(list_mode_equals_the_sinogram_of_its_events),
              TEST(streaming_and_repeating_give_the_same_bytes),
              TEST(the_backend_agrees_with_the_cpu_at_any_scale),
              TEST(no_count_or_one_gives_a_finite_image), TEST(a_huge_beta_is_held_and_counted),
              TEST(bearable_subsets_keep_voxels_that_more_would_lose),
              TEST(the_gradient_and_curvature_match_finite_differences))
