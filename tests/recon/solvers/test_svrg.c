#include "core/vector.h"
#include "recon/solvers/osem.h"
#include "recon/solvers/svrg.h"
#include "tests/bench/brain_scan.h"
#include "tests/bench/optimum.h"
#include "tests/support/small_scan.h"

#include <string.h>

struct recipe {
    const char *potential;
    double strength; /* beta over the mean sensitivity, for an object at 1 */
    double unit;     /* the object's level; 0 for 1 */
    int iterations, pause;
    double tolerance;
    uint64_t seed;
    const float *start; /* on the host; NULL for a pass of OSEM */
};

struct solved {
    float *image;
    struct svrg_state *state;
};

static struct gibbs *make_penalty(struct fixture *f, struct likelihood *likelihood,
                                  const struct recipe *recipe)
{
    const struct scaled_image sensitivity = likelihood_total_sensitivity(likelihood);
    const float unit = recipe->unit > 0 ? (float)recipe->unit : 1;
    struct gibbs *penalty = NULL;
    double sum = 0;

    assert_ok(
        f, vector_sum(f->backend, likelihood->system->voxels, sensitivity.values, &sum, &f->err));

    const struct gibbs_options options = {
        .grid = likelihood->system->options.grid,
        .potential = recipe->potential,
        .parameters = {.gamma = 2, .epsilon = 1e-3f * unit, .scalar = 5, .delta = 0.1f},
        .beta = (float)(recipe->strength * sum * sensitivity.factor /
                        (double)likelihood->system->voxels),
        .support = sensitivity.values,
    };
    assert_ok(f, gibbs_create(f->backend, &options, &penalty, &f->err));
    return penalty;
}

static float *osem_start(struct fixture *f, struct likelihood *likelihood)
{
    float *image = test_poisoned(f, likelihood->system->voxels);

    assert_ok(f, osem_uniform_start(likelihood, image, &f->err));
    assert_ok(f, osem_run(likelihood, &(struct osem_options){.iterations = 1}, image, &f->err));
    return image;
}

static struct solved solve(struct fixture *f, struct likelihood *likelihood, struct recipe recipe)
{
    const int64_t voxels = likelihood->system->voxels;
    float *image = recipe.start ? test_upload(f, recipe.start, voxels) : osem_start(f, likelihood);
    struct svrg_state *state = svrg_start(likelihood, image, &f->pool, &f->err);
    struct svrg_options options = {recipe.pause, recipe.tolerance, .seed = recipe.seed,
                                   .penalty = make_penalty(f, likelihood, &recipe)};

    assert_that(state);
    assert_ok(f, svrg_run(likelihood, &options, state, image, &f->err));
    options.iterations = recipe.iterations;
    assert_ok(f, svrg_run(likelihood, &options, state, image, &f->err));
    gibbs_destroy(options.penalty);
    return (struct solved){test_download(f, image, voxels), state};
}

/* Improves `image` by L-BFGS; with one gradient, only judges it. */
static struct optimality polish(struct fixture *f, struct likelihood *likelihood,
                                struct recipe recipe, int gradients, float *image)
{
    struct gibbs *penalty = make_penalty(f, likelihood, &recipe);
    struct optimality optimality;

    assert_ok(f, optimum_find(likelihood, penalty, 1e-5, gradients, image, &optimality, &f->err));
    gibbs_destroy(penalty);
    return optimality;
}

static void every_potential_reaches_the_optimum_of_another_method(void **state)
{
    struct fixture *f = *state;
    struct small_scan *scan =
        small_scan_create(f, (struct small_scan_options){f->backend, false, 1e5, 0.2, 6});
    struct likelihood *likelihood = small_scan_likelihood(f, scan, false, 5, INT64_MAX);
    const int64_t voxels = scan->system->voxels;

    for (const char *const *name = gibbs_potential_names(); *name; name++) {
        const struct recipe recipe = {*name, 0.02, .iterations = 90, .tolerance = 2e-5};
        const struct solved solved = solve(f, likelihood, recipe);
        float *optimum = test_download(f, osem_start(f, likelihood), voxels);

        assert_at_most(0.1, test_relative_l2(optimum, solved.image, voxels));
        assert_at_most(polish(f, likelihood, recipe, 200, optimum).rms, 1e-5);
        assert_that(solved.state->converged);
        /* What the optimum's own tolerance leaves, at a condition number near 100. */
        assert_at_most(test_relative_l2(solved.image, optimum, voxels), 1e-3);
    }
    small_scan_destroy(scan);
}

static void list_mode_and_any_subsets_reach_the_same_image(void **state)
{
    struct fixture *f = *state;
    struct small_scan *scan =
        small_scan_create(f, (struct small_scan_options){f->backend, true, 1.5e4, 0.2, 0});
    const struct recipe recipe = {"rdp", 0.1, .iterations = 150, .tolerance = 5e-5};
    const float *whole =
        solve(f, small_scan_likelihood(f, scan, false, 1, INT64_MAX), recipe).image;
    const struct {
        bool listmode;
        int subsets;
    } cases[] = {{false, 7}, {false, 36}, {true, 8}};

    for (int n = 0; n < COUNT_OF(cases); n++) {
        const struct solved solved =
            solve(f, small_scan_likelihood(f, scan, cases[n].listmode, cases[n].subsets, INT64_MAX),
                  recipe);

        assert_that(solved.state->converged);
        /* The two TOF projectors agree to 1e-3. */
        assert_at_most(test_relative_l2(solved.image, whole, scan->system->voxels), 2e-3);
    }
    small_scan_destroy(scan);
}

static void pausing_and_streaming_keep_the_bits_and_the_seed_does_not(void **state)
{
    struct fixture *f = *state;
    struct small_scan *scan =
        small_scan_create(f, (struct small_scan_options){f->backend, false, 3e4, 0.2, 0});
    const size_t bytes = (size_t)scan->system->voxels * sizeof(float);

    for (int listmode = 0; listmode < 2; listmode++) {
        struct recipe recipe = {"rdp", 0.02, .iterations = 5};
        const float *unbroken =
            solve(f, small_scan_likelihood(f, scan, listmode, 6, INT64_MAX), recipe).image;
        struct likelihood *streamed = small_scan_likelihood(f, scan, listmode, 6, 0);

        for (recipe.pause = 1; recipe.pause <= 3; recipe.pause++)
            assert_that(memcmp(solve(f, streamed, recipe).image, unbroken, bytes) == 0);
        recipe.seed = 5;
        assert_that(memcmp(solve(f, streamed, recipe).image, unbroken, bytes) != 0);
    }
    small_scan_destroy(scan);
}

static void the_scale_of_the_data_does_not_matter(void **state)
{
    struct fixture *f = *state;
    struct small_scan *scan =
        small_scan_create(f, (struct small_scan_options){f->backend, false, 3e4, 0.2, 0});
    const int64_t voxels = scan->system->voxels;
    const double scale = scan->model.scale, units[] = {1e-12, 1e12};
    struct recipe recipe = {"rdp", 0.02, .iterations = 7};
    const float *plain =
        solve(f, small_scan_likelihood(f, scan, false, 6, INT64_MAX), recipe).image;

    for (int n = 0; n < COUNT_OF(units); n++) {
        recipe.unit = units[n];
        scan->model.scale = scale / recipe.unit;

        float *image = solve(f, small_scan_likelihood(f, scan, false, 6, INT64_MAX), recipe).image;
        for (int64_t i = 0; i < voxels; i++)
            image[i] /= (float)recipe.unit;
        assert_at_most(test_relative_l2(image, plain, voxels), 1e-4);
    }
    small_scan_destroy(scan);
}

/* OSEM leaves nothing of 300 counts in 12 subsets, and a single hot voxel explains few of them. */
static void check_few_counts(struct fixture *f, bool listmode)
{
    struct small_scan *scan =
        small_scan_create(f, (struct small_scan_options){f->backend, false, 300, 0, 0});
    const struct grid *grid = &scan->system->options.grid;
    float *spike = test_host(f, scan->system->voxels, sizeof *spike);
    const float *starts[] = {NULL, spike};

    spike[grid_index(grid, 11, 10, 3)] = 1000;
    spike[0] = 1; /* outside the field of view */
    for (int n = 0; n < COUNT_OF(starts); n++) {
        struct likelihood *likelihood = small_scan_likelihood(f, scan, listmode, 12, INT64_MAX);
        const struct recipe recipe = {"rdp", 0.2, .iterations = 150, .tolerance = 1e-4,
                                      .start = starts[n]};
        const struct solved solved = solve(f, likelihood, recipe);
        struct likelihood_fit fit;

        assert_that(solved.state->converged && solved.image[0] == 0);
        assert_at_most(polish(f, likelihood, recipe, 1, solved.image).rms, 1e-3);
        assert_ok(f, likelihood_evaluate(likelihood,
                                         test_upload(f, solved.image, scan->system->voxels), &fit,
                                         &f->err));
        assert_that(fit.unexplained == 0);
    }
    small_scan_destroy(scan);
}

static void few_counts_without_a_background_converge_from_zeros(void **state)
{
    check_few_counts(*state, false);
}

static void few_events_without_a_background_converge_from_zeros(void **state)
{
    check_few_counts(*state, true);
}

static void an_empty_frame_gives_zeros_at_once(void **state)
{
    struct fixture *f = *state;
    struct small_scan *scan =
        small_scan_create(f, (struct small_scan_options){f->backend, false, 1e3, 0.2, 0});

    scan->events.count = 0;

    const struct solved solved =
        solve(f, small_scan_likelihood(f, scan, true, 3, INT64_MAX),
              (struct recipe){"rdp", 0.02, .iterations = 50, .tolerance = 1e-3});
    assert_that(solved.state->converged && solved.state->iterations <= 3);
    assert_that(test_dot(solved.image, solved.image, scan->system->voxels) == 0);
    small_scan_destroy(scan);
}

static void a_step_that_is_too_long_is_shortened(void **state)
{
    struct fixture *f = *state;
    struct small_scan *scan =
        small_scan_create(f, (struct small_scan_options){f->backend, false, 3e4, 0.2, 0});
    struct likelihood *likelihood = small_scan_likelihood(f, scan, false, 6, INT64_MAX);
    const int64_t voxels = scan->system->voxels;
    const struct recipe recipe = {.potential = "rdp", .strength = 0.05};
    const struct svrg_options options = {100, 1e-4,
                                         .penalty = make_penalty(f, likelihood, &recipe)};
    float *image = osem_start(f, likelihood);
    struct svrg_state *svrg = svrg_start(likelihood, image, &f->pool, &f->err);

    assert_that(svrg);
    svrg->step = 4;
    assert_ok(f, svrg_run(likelihood, &options, svrg, image, &f->err));
    assert_that(svrg->converged && svrg->step < 4);

    float *optimum = test_download(f, osem_start(f, likelihood), voxels);
    assert_at_most(polish(f, likelihood, recipe, 200, optimum).rms, 1e-5);
    assert_at_most(test_relative_l2(test_download(f, image, voxels), optimum, voxels), 1e-3);
    gibbs_destroy(options.penalty);
    small_scan_destroy(scan);
}

/* The benchmark's cases, with voxels and crystals three to four times as large. `best_beta` is
 * what brain_scan_best_beta finds. */
static void check_brain(struct fixture *f, double counts, double best_beta)
{
    struct brain_scan_options options = {
        .folder = test_data_path(f, "mni152-brain"),
        .scanner = {.rings = 12, .crystals_per_ring = 168, .radius_mm = 328, .ring_pitch_mm = 16},
        .binning = {3, 4, 1, 41},
        .system = {.grid = {{40, 39, 23}, {6.2f, 6.3f, 8}, {0}}, .fov_radius_mm = 120},
        .subsets = 14,
        .counts = counts,
    };
    struct brain_scan *scan = NULL;

    grid_centre(&options.system.grid);
    assert_ok(f, brain_scan_create(f->backend, &options, &scan, &f->err));
    for (int power = -2; power <= 2; power += 2) {
        struct svrg_outcome outcome;

        assert_ok(f, brain_scan_compare(scan, ldexp(best_beta, power), 1e-5, &outcome, &f->err));
        assert_at_most(outcome.violation_rms, 1e-5);
        assert_that(!petric_met(outcome.start) && petric_met(outcome.end));
        assert_at_most(outcome.passes_to_meet, 13);
    }
    brain_scan_destroy(scan);
}

static void a_brain_of_few_counts_meets_the_thresholds_of_petric(void **state)
{
    check_brain(*state, 1e6, 0.5);
}

static void a_brain_of_many_counts_meets_the_thresholds_of_petric(void **state)
{
    check_brain(*state, 2e7, 1.414);
}

BACKEND_SUITE(TEST(every_potential_reaches_the_optimum_of_another_method),
              TEST(list_mode_and_any_subsets_reach_the_same_image),
              TEST(pausing_and_streaming_keep_the_bits_and_the_seed_does_not),
              TEST(the_scale_of_the_data_does_not_matter),
              TEST(few_counts_without_a_background_converge_from_zeros),
              TEST(few_events_without_a_background_converge_from_zeros),
              TEST(an_empty_frame_gives_zeros_at_once), TEST(a_step_that_is_too_long_is_shortened),
              TEST(a_brain_of_few_counts_meets_the_thresholds_of_petric),
              TEST(a_brain_of_many_counts_meets_the_thresholds_of_petric))
