/* The fit of the whole estimate to data with STIR's single scatter, or our own of all orders. */
#include "recon/model/composite_term.h"
#include "recon/solvers/osem.h"
#include "tests/support/scatter_study.h"

struct regions {
    double cold, uniform;
};

/* Over a rod along z, without the phantom's ends. */
static double rod_mean(const struct grid *grid, const float *image, float x_mm, float y_mm)
{
    double sum = 0, count = 0;

    for (int64_t i = 0; i < grid_voxels(grid); i++) {
        int v[3];

        grid_voxel(grid, i, v);
        if (hypotf(grid_position_mm(grid, 0, v[0]) - x_mm, grid_position_mm(grid, 1, v[1]) - y_mm) <
                22 &&
            fabsf(grid_position_mm(grid, 2, v[2])) < 40) {
            sum += image[i];
            count++;
        }
    }
    return sum / count;
}

static struct regions reconstruct(struct fixture *f, const struct scatter_study *study,
                                  struct term *scatter)
{
    const struct layout *layout = study->phantom.layout;
    const struct grid *grid = &study->phantom.mu.grid;
    struct model model = {.factor = study->options.factor, .scale = SCATTER_STUDY_DURATION_S};
    struct system *system = NULL;
    struct sensitivity *sensitivity = NULL;
    struct measurement *data = NULL;
    struct likelihood *likelihood = NULL;
    float *image = test_poisoned(f, grid_voxels(grid));

    assert_ok(f, sum_term_create(layout, (struct term *[]){study->frame.counts.background, scatter},
                                 2, &model.background, &f->err));
    assert_ok(f,
              system_create(layout, &(struct system_options){.grid = *grid, .fov_radius_mm = 150},
                            &system, &f->err));
    assert_ok(f, sensitivity_create(system,
                                    &(struct sensitivity_options){.factor = model.factor,
                                                                  .subsets = 6,
                                                                  .budget_bytes = INT64_MAX},
                                    &sensitivity, &f->err));
    assert_ok(f, sinogram_measurement_create(
                     system, study->frame.counts.prompts,
                     &(struct measurement_options){
                         .model = &model, .subsets = 6, .budget_bytes = INT64_MAX},
                     &data, &f->err));
    assert_ok(f, likelihood_create(data, sensitivity, &likelihood, &f->err));
    assert_ok(f, osem_uniform_start(likelihood, image, &f->err));
    assert_ok(f, osem_run(likelihood, &(struct osem_options){.iterations = 8}, image, &f->err));
    likelihood_destroy(likelihood);
    measurement_destroy(data);
    sensitivity_destroy(sensitivity);
    system_destroy(system);
    term_destroy(model.background);

    const float *host = test_download(f, image, grid_voxels(grid));
    return (struct regions){rod_mean(grid, host, -45, -20), rod_mean(grid, host, 5, 35)};
}

static void the_image_is_that_given_the_true_scatter(void **state)
{
    struct fixture *f = *state;
    struct scatter_study study;

    scatter_study_start(f, &study, 5);
    const double total = scatter_study_run(f, &study);
    const struct regions estimated = reconstruct(f, &study, scatter_loop_counts(study.loop));
    const struct regions known = reconstruct(
        f, &study, sinogram_as_term(f, study.phantom.layout, study.scan.scatter, false));
    const struct regions ignored = reconstruct(f, &study, NULL);

    print_message("cold %.4f, uniform %.4f; with the true scatter %.4f, %.4f\n", estimated.cold,
                  estimated.uniform, known.cold, known.uniform);
    assert_near(study.fit.counts / sum_of(study.estimate, study.phantom.lines), 1, 0.01);
    assert_near(total, 1, 0.05);
    assert_near(estimated.cold, known.cold, 0.03 * known.uniform);
    assert_near(estimated.uniform, known.uniform, 0.03 * known.uniform);
    assert_that(ignored.uniform > 1.15 * known.uniform);
    scatter_study_finish(&study);
}

static void an_error_in_the_randoms_is_not_taken_for_scatter(void **state)
{
    struct fixture *f = *state;
    struct scatter_study study;

    scatter_study_start(f, &study, 5);
    for (int64_t i = 0; i < study.phantom.lines; i++)
        study.scan.randoms[i] *= 10;
    scatter_study_replace(
        &study, scatter_study_simulate(f, &study, scatter_phantom_recipe(&study.phantom)), 1);

    const double exact = scatter_study_run(f, &study);
    assert_near(exact, 1, 0.03);
    for (int64_t i = 0; i < study.phantom.lines; i++)
        study.scan.randoms[i] *= 0.95f;
    /* The missing randoms are 40 % of the scatter. */
    assert_near(scatter_study_run(f, &study), exact, 0.02);
    assert_that(study.fit.even_excess > 0.05);
    scatter_study_finish(&study);
}

static void the_scale_follows_a_detector_that_counts_more_scatter(void **state)
{
    struct fixture *f = *state;
    struct scatter_study study;

    scatter_study_start(f, &study, 5);
    scatter_study_replace(
        &study, scatter_study_simulate(f, &study, scatter_phantom_recipe(&study.phantom)), 1.3f);
    assert_near(scatter_study_run(f, &study), 1, 0.05);
    assert_that(study.fit.data_weight > 0.9 && !study.fit.limited);
    scatter_study_finish(&study);
}

static void counts_without_scatter_get_none(void **state)
{
    struct fixture *f = *state;
    struct scatter_study study;

    scatter_study_start(f, &study, 0.05f);
    study.options.orders = SCATTER_ALL_ORDERS;
    for (int64_t i = 0; i < study.phantom.lines; i++)
        study.prompts[i] = study.scan.trues[i] + study.scan.randoms[i];
    assert_that(scatter_study_run(f, &study) == 0 && study.fit.is_absent);
    /* Randoms that the model lacks are seven times the scatter in the tails. */
    study.frame.counts.background = NULL;
    assert_at_most(scatter_study_run(f, &study), 0.15);
    for (int64_t i = 0; i < study.phantom.lines; i++)
        study.prompts[i] = study.scan.trues[i];
    assert_that(scatter_study_run(f, &study) == 0 && study.fit.is_absent);
    scatter_study_finish(&study);
}

/* Water beyond the low end, with five times the activity. */
static void activity_beyond_an_end_is_taken_from_a_volume_or_the_counts(void **state)
{
    struct fixture *f = *state;
    const struct grid beyond = {{3, 3, 1}, {60, 50, 140}, {-50, -58, -136}};
    const float *activity = test_random(f, 9, 1, 5, 5);
    const struct affine_image given = affine_image_of_grid(&beyond, activity);
    struct scatter_study study;

    scatter_study_start(f, &study, 20);
    study.options.decays = 1000000; /* with fewer, the fit rightly distrusts the simulated tails */

    const struct mu_map maps[] = {study.map, {beyond, test_random(f, 9, 1, 0.096f, 0.096f)}};
    struct scatter_recipe recipe = scatter_phantom_recipe(&study.phantom);
    study.options.maps = recipe.maps = maps;
    study.options.map_count = recipe.map_count = 2;
    float *scatter = scatter_study_simulate(f, &study, recipe);
    recipe.activity = activity_of(&beyond, activity);
    const float *outside = scatter_study_simulate(f, &study, recipe);
    for (int64_t i = 0; i < study.phantom.lines; i++)
        scatter[i] += outside[i];
    scatter_study_replace(&study, scatter, 1);

    const double share =
        sum_of(outside, study.phantom.lines) / sum_of(scatter, study.phantom.lines);
    print_message("share from beyond: %.3f\n", share);
    assert_near(scatter_study_run(f, &study), 1, 0.3 * share);
    scatter_loop_destroy(study.loop);
    study.loop = NULL;
    study.options.decays = 200000;
    study.frame.outside = &given;
    study.frame.outside_count = 1;
    assert_near(scatter_study_run(f, &study), 1, 0.03);
    assert_near(study.fit.outside, share, 0.04);
    scatter_study_finish(&study);
}

static void few_counts_keep_the_physical_scale(void **state)
{
    struct fixture *f = *state;
    struct scatter_study study;

    /* About 1,200 counts in all. */
    scatter_study_start_with_all_orders(f, &study, 0.001f);
    study.options.decays = 20000;
    for (int seed = 0; seed < 4; seed++) {
        study.frame.counts.prompts = sinogram_as_term(
            f, study.phantom.layout,
            scatter_scan_prompts(f, &study.scan, study.phantom.lines, seed), false);
        assert_near(scatter_study_run(f, &study), 1, 0.35);
    }
    scatter_study_finish(&study);
}

/* The map lacks the outer 20 mm of the body on one side, where there is activity. */
static void a_cut_map_does_not_pull_the_scale(void **state)
{
    struct fixture *f = *state;
    struct scatter_study study;

    scatter_study_start_with_all_orders(f, &study, 5);

    const struct grid *grid = &study.phantom.mu.grid;
    float *cut = test_host(f, grid_voxels(grid), sizeof *cut);
    for (int64_t i = grid_index(grid, 6, 0, 0); i < grid_voxels(grid); i++)
        cut[i] = study.phantom.mu.mu_per_cm[i];
    study.map = closed_map(f, (struct mu_map){*grid, cut});
    scatter_study_attenuate(f, &study);
    assert_near(scatter_study_run(f, &study), 1, 0.05);
    assert_near(study.fit.scale, 1, 0.05);
    scatter_study_finish(&study);
}

/* A tube of plastic, 3 mm thick, that nearly every line crosses. */
static struct mu_map coil(struct fixture *f)
{
    struct grid grid = {.size = {125, 125, 1}, .voxel_mm = {3, 3, 130}};
    float *mu = test_host(f, grid_voxels(&grid), sizeof *mu);

    grid_centre(&grid);
    for (int i = 0; i < grid_voxels(&grid); i++)
        mu[i] = lroundf(hypotf(grid_position_mm(&grid, 0, i / 125),
                               grid_position_mm(&grid, 1, i % 125)) /
                        3) == 60
                    ? 0.1f
                    : 0;
    return (struct mu_map){grid, mu};
}

static void a_coil_does_not_hide_the_lines_beside_the_body(void **state)
{
    struct fixture *f = *state;
    struct scatter_study study;

    scatter_study_start(f, &study, 5);

    const struct mu_map maps[] = {coil(f), study.map};
    study.options.decays = 20000;
    scatter_study_run(f, &study);

    const double without_coil = study.fit.data_weight;
    scatter_loop_destroy(study.loop);
    study.loop = NULL;
    study.options.maps = maps;
    study.options.map_count = 2;
    scatter_study_run(f, &study);
    assert_that(without_coil > 0.5 && study.fit.data_weight > 0.9 * without_coil);
    scatter_study_finish(&study);
}

/* Foam fills the field of view, and a wide energy window lets much scatter in. */
static void a_body_that_fills_the_field_gets_the_scatter_of_physics(void **state)
{
    struct fixture *f = *state;
    struct scatter_study study;
    struct grid box = {.size = {9, 9, 3}, .voxel_mm = {42, 42, 36}};

    scatter_study_start(f, &study, 5);
    struct layout *layout = study.phantom.layout;
    grid_centre(&box);
    const struct mu_map maps[] = {
        study.map,
        closed_map(f, (struct mu_map){box, test_random(f, grid_voxels(&box), 1, 0.05f, 0.05f)})};
    struct scatter_recipe recipe = scatter_phantom_recipe(&study.phantom);
    layout->scanner.energy_window_kev[0] = 300;
    study.options.maps = recipe.maps = maps;
    study.options.map_count = recipe.map_count = 2;

    const float *without_foam = values_of_views(f, study.attenuation, every_view(layout));
    scatter_study_attenuate(f, &study);
    const float *with_foam = values_of_views(f, study.attenuation, every_view(layout));
    for (int64_t i = 0; i < study.phantom.lines; i++)
        study.scan.trues[i] *= with_foam[i] / without_foam[i];
    scatter_study_replace(&study, scatter_study_simulate(f, &study, recipe), 1);
    assert_near(scatter_study_run(f, &study), 1, 0.05);
    assert_that(study.fit.fraction > 0.5);
    scatter_study_finish(&study);
}

BACKEND_SUITE(TEST(the_image_is_that_given_the_true_scatter),
              TEST(an_error_in_the_randoms_is_not_taken_for_scatter),
              TEST(the_scale_follows_a_detector_that_counts_more_scatter),
              TEST(counts_without_scatter_get_none),
              TEST(activity_beyond_an_end_is_taken_from_a_volume_or_the_counts),
              TEST(few_counts_keep_the_physical_scale), TEST(a_cut_map_does_not_pull_the_scale),
              TEST(a_coil_does_not_hide_the_lines_beside_the_body),
              TEST(a_body_that_fills_the_field_gets_the_scatter_of_physics))
