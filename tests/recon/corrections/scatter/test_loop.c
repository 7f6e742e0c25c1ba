/* The whole estimate, from data that hold STIR's single scatter or our own of all orders. */
#include "recon/corrections/pair_efficiency.h"
#include "recon/corrections/pair_product.h"
#include "recon/corrections/scatter/loop.h"
#include "recon/model/composite_term.h"
#include "recon/model/stored_term.h"
#include "recon/solvers/osem.h"
#include "tests/support/corrections.h"
#include "tests/support/scatter_phantom.h"

/* The model's scale: the efficiencies are that much smaller. */
static const double duration_s = 40;

struct study {
    struct scatter_phantom phantom;
    struct scatter_scan scan;
    struct mu_map map; /* the one that the estimate is given */
    struct term *attenuation;
    struct scatter_loop_options options;
    struct scatter_loop_frame frame;
    struct scatter_loop *loop;
    struct scatter_fit fit;
    float *prompts, *estimate;
};

static void attenuate(struct fixture *f, struct study *study)
{
    const struct layout *layout = study->options.efficiency->layout;

    term_destroy(study->options.factor);
    term_destroy(study->attenuation);
    assert_ok(f, attenuation_create(layout, study->options.maps, study->options.map_count,
                                    &study->attenuation, &f->err));
    assert_ok(f, product_term_create(
                     layout, (struct term *[]){study->options.efficiency, study->attenuation}, 2,
                     &study->options.factor, &f->err));
}

/* With a plane of air at each end, a map says that the body does not go on. */
static struct mu_map closed(struct fixture *f, struct mu_map map)
{
    const int planes = map.grid.size[2];
    struct grid grid = map.grid;

    grid.size[2] += 2;
    grid.origin_mm[2] -= grid.voxel_mm[2];

    float *mu = test_host(f, grid_voxels(&grid), sizeof *mu);
    for (int64_t i = 0; i < grid_voxels(&map.grid); i++)
        mu[i / planes * grid.size[2] + 1 + i % planes] = map.mu_per_cm[i];
    return (struct mu_map){grid, mu};
}

static void start(struct fixture *f, struct study *study, float counts_per_mm)
{
    *study = (struct study){.phantom = scatter_phantom_create(f, NULL)};
    const struct layout *layout = study->phantom.layout;

    study->map = closed(f, study->phantom.mu);
    study->scan = scatter_phantom_scan(f, &study->phantom, counts_per_mm);
    assert_that(study->scan.efficiency);
    study->prompts = scatter_scan_prompts(f, &study->scan, study->phantom.lines, 1);
    for (int64_t i = 0; i < study->phantom.lines; i++)
        study->scan.efficiency[i] /= (float)duration_s;
    study->options = (struct scatter_loop_options){
        .maps = &study->map,
        .map_count = 1,
        .efficiency = sinogram_as_term(f, layout, study->scan.efficiency, false),
        .orders = SCATTER_FIRST_ORDER,
        .decays = 200000,
    };
    study->frame = (struct scatter_loop_frame){
        .counts = {.prompts = sinogram_as_term(f, layout, study->prompts, false),
                   .background = sinogram_as_term(f, layout, study->scan.randoms, false)},
        .scale = duration_s,
    };
    attenuate(f, study);
}

static void finish(struct study *study)
{
    scatter_loop_destroy(study->loop);
    term_destroy(study->options.factor);
    term_destroy(study->attenuation);
    layout_destroy(study->phantom.layout);
}

/* Returns the estimate's sum over the true scatter's. */
static double run(struct fixture *f, struct study *study)
{
    const struct layout *layout = study->phantom.layout;

    if (!study->loop)
        assert_ok(f, scatter_loop_create(layout, &study->options, &study->loop, &f->err));
    assert_ok(f, scatter_loop_run(study->loop, &study->frame, &study->fit, &f->err));
    study->estimate = values_of_views(f, scatter_loop_counts(study->loop), every_view(layout));

    const double total = sum_of(study->estimate, study->phantom.lines) /
                         sum_of(study->scan.scatter, study->phantom.lines);
    print_message("total %.4f, fraction %.3f, scale %.3f, outside %.3f, even %.3f\n", total,
                  study->fit.fraction, study->fit.scale, study->fit.outside,
                  study->fit.even_excess);
    return total;
}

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

static struct regions reconstruct(struct fixture *f, const struct study *study,
                                  struct term *scatter)
{
    const struct layout *layout = study->phantom.layout;
    const struct grid *grid = &study->phantom.mu.grid;
    struct model model = {.factor = study->options.factor, .scale = duration_s};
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
    struct study study;

    start(f, &study, 5);
    const double total = run(f, &study);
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
    finish(&study);
}

/* Gives the scan `gain` times that scatter, in mm, and counts without noise. */
static void replace_scatter(struct study *study, const float *scatter_mm, float gain)
{
    const struct scatter_scan *scan = &study->scan;

    study->options.orders = SCATTER_ALL_ORDERS;
    for (int64_t i = 0; i < study->phantom.lines; i++) {
        scan->scatter[i] = gain * scatter_mm[i] * scan->efficiency[i] * (float)duration_s;
        study->prompts[i] = scan->trues[i] + scan->scatter[i] + scan->randoms[i];
    }
}

static float *scatter_of(struct fixture *f, const struct study *study, struct scatter_recipe recipe)
{
    return simulate_scatter(f, study->phantom.layout, recipe, NULL, 0).bins;
}

static void start_with_all_orders(struct fixture *f, struct study *study, float counts_per_mm)
{
    start(f, study, counts_per_mm);
    replace_scatter(study, scatter_of(f, study, scatter_phantom_recipe(&study->phantom)), 1);
}

static void an_error_in_the_randoms_is_not_taken_for_scatter(void **state)
{
    struct fixture *f = *state;
    struct study study;

    start(f, &study, 5);
    for (int64_t i = 0; i < study.phantom.lines; i++)
        study.scan.randoms[i] *= 10;
    replace_scatter(&study, scatter_of(f, &study, scatter_phantom_recipe(&study.phantom)), 1);

    const double exact = run(f, &study);
    assert_near(exact, 1, 0.03);
    for (int64_t i = 0; i < study.phantom.lines; i++)
        study.scan.randoms[i] *= 0.95f;
    /* The missing randoms are 40 % of the scatter. */
    assert_near(run(f, &study), exact, 0.02);
    assert_that(study.fit.even_excess > 0.05);
    finish(&study);
}

static void the_scale_follows_a_detector_that_counts_more_scatter(void **state)
{
    struct fixture *f = *state;
    struct study study;

    start(f, &study, 5);
    replace_scatter(&study, scatter_of(f, &study, scatter_phantom_recipe(&study.phantom)), 1.3f);
    assert_near(run(f, &study), 1, 0.05);
    assert_that(study.fit.data_weight > 0.9 && !study.fit.limited);
    finish(&study);
}

static void counts_without_scatter_get_none(void **state)
{
    struct fixture *f = *state;
    struct study study;

    start(f, &study, 0.05f);
    study.options.orders = SCATTER_ALL_ORDERS;
    for (int64_t i = 0; i < study.phantom.lines; i++)
        study.prompts[i] = study.scan.trues[i] + study.scan.randoms[i];
    assert_that(run(f, &study) == 0 && study.fit.is_absent);
    /* Randoms that the model lacks are seven times the scatter in the tails. */
    study.frame.counts.background = NULL;
    assert_at_most(run(f, &study), 0.15);
    for (int64_t i = 0; i < study.phantom.lines; i++)
        study.prompts[i] = study.scan.trues[i];
    assert_that(run(f, &study) == 0 && study.fit.is_absent);
    finish(&study);
}

/* Water beyond the low end, with five times the activity. */
static void activity_beyond_an_end_is_taken_from_a_volume_or_the_counts(void **state)
{
    struct fixture *f = *state;
    const struct grid beyond = {{3, 3, 1}, {60, 50, 140}, {-50, -58, -136}};
    const float *activity = test_random(f, 9, 1, 5, 5);
    const struct affine_image given = affine_image_of_grid(&beyond, activity);
    struct study study;

    start(f, &study, 20);
    study.options.decays = 1000000; /* with fewer, the fit rightly distrusts the simulated tails */

    const struct mu_map maps[] = {study.map, {beyond, test_random(f, 9, 1, 0.096f, 0.096f)}};
    struct scatter_recipe recipe = scatter_phantom_recipe(&study.phantom);
    study.options.maps = recipe.maps = maps;
    study.options.map_count = recipe.map_count = 2;
    float *scatter = scatter_of(f, &study, recipe);
    recipe.activity = activity_of(&beyond, activity);
    const float *outside = scatter_of(f, &study, recipe);
    for (int64_t i = 0; i < study.phantom.lines; i++)
        scatter[i] += outside[i];
    replace_scatter(&study, scatter, 1);

    const double share =
        sum_of(outside, study.phantom.lines) / sum_of(scatter, study.phantom.lines);
    print_message("share from beyond: %.3f\n", share);
    assert_near(run(f, &study), 1, 0.3 * share);
    scatter_loop_destroy(study.loop);
    study.loop = NULL;
    study.options.decays = 200000;
    study.frame.outside = &given;
    study.frame.outside_count = 1;
    assert_near(run(f, &study), 1, 0.03);
    assert_near(study.fit.outside, share, 0.04);
    finish(&study);
}

static void few_counts_keep_the_physical_scale(void **state)
{
    struct fixture *f = *state;
    struct study study;

    /* About 1,200 counts in all. */
    start_with_all_orders(f, &study, 0.001f);
    study.options.decays = 20000;
    for (int seed = 0; seed < 4; seed++) {
        study.frame.counts.prompts = sinogram_as_term(
            f, study.phantom.layout,
            scatter_scan_prompts(f, &study.scan, study.phantom.lines, seed), false);
        assert_near(run(f, &study), 1, 0.35);
    }
    finish(&study);
}

static void an_empty_frame_or_map_has_no_scatter(void **state)
{
    struct fixture *f = *state;
    struct study study;

    start(f, &study, 1);

    struct term *prompts = study.frame.counts.prompts;
    study.frame.counts.prompts = NULL;
    assert_that(run(f, &study) == 0);
    assert_that(study.fit.counts == 0 && study.fit.fraction == 0 && study.fit.scale == 1);

    scatter_loop_destroy(study.loop);
    study.loop = NULL;
    study.frame.counts.prompts = prompts;
    study.map.mu_per_cm = test_host(f, grid_voxels(&study.map.grid), sizeof(float));
    assert_that(run(f, &study) == 0 && study.fit.data_weight == 0);
    finish(&study);
}

/* The map lacks the outer 20 mm of the body on one side, where there is activity. */
static void a_cut_map_does_not_pull_the_scale(void **state)
{
    struct fixture *f = *state;
    struct study study;

    start_with_all_orders(f, &study, 5);

    const struct grid *grid = &study.phantom.mu.grid;
    float *cut = test_host(f, grid_voxels(grid), sizeof *cut);
    for (int64_t i = grid_index(grid, 6, 0, 0); i < grid_voxels(grid); i++)
        cut[i] = study.phantom.mu.mu_per_cm[i];
    study.map = closed(f, (struct mu_map){*grid, cut});
    attenuate(f, &study);
    assert_near(run(f, &study), 1, 0.05);
    assert_near(study.fit.scale, 1, 0.05);
    finish(&study);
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
    struct study study;

    start(f, &study, 5);

    const struct mu_map maps[] = {coil(f), study.map};
    study.options.decays = 20000;
    run(f, &study);

    const double without_coil = study.fit.data_weight;
    scatter_loop_destroy(study.loop);
    study.loop = NULL;
    study.options.maps = maps;
    study.options.map_count = 2;
    run(f, &study);
    assert_that(without_coil > 0.5 && study.fit.data_weight > 0.9 * without_coil);
    finish(&study);
}

/* A sinogram without TOF, for a table of the same crystals. */
static struct term *term_of_pairs(struct fixture *f, const struct layout *rings,
                                  const float *values, const struct layout *table)
{
    int64_t *lines, count;
    const struct event *pairs = every_pair(f, rings, &lines, &count);
    float *listed = test_host(f, triangle_size(scanner_crystals(&table->scanner)), sizeof *listed);
    struct term *term = NULL;

    for (int64_t i = 0; i < count; i++)
        listed[triangle_index(pairs[i].crystal[0], pairs[i].crystal[1])] = values[lines[i]];
    assert_ok(
        f, pair_efficiency_create(table, &(struct pair_model){.listed = listed}, &term, &f->err));
    return term;
}

static void a_table_of_crystals_off_the_origin_gets_its_scatter(void **state)
{
    struct fixture *f = *state;
    struct study study;

    start_with_all_orders(f, &study, 0.5f);

    const struct layout *rings = study.phantom.layout;
    const float *prompts = scatter_scan_prompts(f, &study.scan, study.phantom.lines, 2);
    struct layout *table =
        scatter_phantom_table(f, &study.phantom, scatter_phantom_move(f, &study.phantom));
    struct coarse_frame *counts = &study.frame.counts;
    study.map = closed(f, study.phantom.mu);
    study.options.efficiency = term_of_pairs(f, rings, study.scan.efficiency, table);
    attenuate(f, &study);
    *counts =
        (struct coarse_frame){.background = term_of_pairs(f, rings, study.scan.randoms, table)};
    counts->events.host = scatter_scan_events(f, rings, prompts, &counts->events.count);
    assert_ok(f, scatter_loop_create(table, &study.options, &study.loop, &f->err));
    assert_ok(f, scatter_loop_run(study.loop, &study.frame, &study.fit, &f->err));

    int64_t *lines, count;
    const struct event *pairs = every_pair(f, rings, &lines, &count);
    const float *estimate = values_of_events(f, scatter_loop_counts(study.loop), pairs, count);
    const double total = sum_of(estimate, count) / sum_of(study.scan.scatter, count);
    print_message("total %.4f, scale %.3f, even %.3f\n", total, study.fit.scale,
                  study.fit.even_excess);
    assert_near(total, 1, 0.04);
    assert_near(study.fit.even_excess, 0, 0.01);

    /* These randoms do not follow the efficiency. */
    const double net = study.fit.counts / study.fit.fraction;
    const float *of_events =
        values_of_events(f, counts->background, counts->events.host, counts->events.count);
    term_destroy(counts->background);
    assert_ok(f, event_vector_term_create(table, of_events, false, (struct stored_meaning){0},
                                          &counts->background, &f->err));
    counts->background_is_per_event = true;
    assert_ok(f, scatter_loop_run(study.loop, &study.frame, &study.fit, &f->err));
    assert_near(study.fit.counts / study.fit.fraction / net, 1, 0.001);
    finish(&study);
    term_destroy(study.options.efficiency);
    term_destroy(counts->background);
    layout_destroy(table);
}

static void randoms_for_each_event_serve_like_their_sinogram(void **state)
{
    struct fixture *f = *state;
    struct study study;

    start(f, &study, 0.1f);

    const struct layout *layout = study.phantom.layout;
    struct coarse_frame *counts = &study.frame.counts;
    assert_ok(
        f, pair_product_create(
               layout,
               &(struct pair_factors){
                   .crystal = test_random(f, scanner_crystals(&layout->scanner), 4, 0.45f, 0.65f)},
               &study.options.efficiency, &f->err));
    attenuate(f, &study);
    study.options.decays = 20000;

    const float *efficiency = values_of_views(f, study.options.efficiency, every_view(layout));
    for (int64_t i = 0; i < study.phantom.lines; i++)
        study.scan.randoms[i] = efficiency[i] * (float)(1 + i / layout->shape.planes % 37) / 15;
    *counts = (struct coarse_frame){.background = counts->background};
    counts->events.host =
        scatter_scan_events(f, layout, scatter_scan_prompts(f, &study.scan, study.phantom.lines, 3),
                            &counts->events.count);
    run(f, &study);

    const struct scatter_fit from_sinogram = study.fit;
    const struct event_span all = {counts->events.host, 0, counts->events.count};
    float *values = test_host(f, all.count, sizeof *values);
    for (int64_t i = 0; i < all.count; i++) {
        const struct chord chord = chord_of_positions(72, 37, all.events[i].crystal[0] % 72,
                                                      all.events[i].crystal[1] % 72);

        values[i] = (float)(1 + chord.tangential) / 15;
    }

    const float *of_events = values_of_events(f, study.options.efficiency, all.events, all.count);
    for (int64_t i = 0; i < all.count; i++)
        values[i] *= of_events[i];
    assert_ok(f, event_vector_term_create(layout, values, false, (struct stored_meaning){0},
                                          &counts->background, &f->err));
    counts->background_is_per_event = true;
    run(f, &study);
    assert_near(study.fit.counts / from_sinogram.counts, 1, 0.01);
    assert_near(study.fit.fraction, from_sinogram.fraction, 0.002);
    finish(&study);
    term_destroy(counts->background);
    term_destroy(study.options.efficiency);
}

/* The phantom fills its map's first slice. */
static void a_map_is_carried_on_unless_it_is_said_to_end(void **state)
{
    struct fixture *f = *state;

    for (int ends = 0; ends < 2; ends++) {
        struct study study;

        start(f, &study, 0.01f);
        study.map = study.phantom.mu;
        study.options.maps_end = ends;
        study.options.decays = 20000;
        run(f, &study);
        assert_that(ends ? study.fit.outside < 0.01 : study.fit.outside > 0.03);
        finish(&study);
    }
}

static void events_give_the_estimate_of_their_sinogram_and_frames_do_not_mix(void **state)
{
    struct fixture *f = *state;
    struct study study;

    start(f, &study, 0.1f);

    const struct layout *layout = study.phantom.layout;
    float *crystal = test_random(f, scanner_crystals(&layout->scanner), 4, 0.45f, 0.65f);
    crystal[200] = 0;
    assert_ok(f, pair_product_create(layout, &(struct pair_factors){.crystal = crystal},
                                     &study.options.efficiency, &f->err));
    attenuate(f, &study);
    study.options.decays = 20000;
    run(f, &study);

    const float *from_sinogram = study.estimate;
    struct event_list *list = &study.frame.counts.events;
    study.frame.counts.prompts = NULL;
    list->host = scatter_scan_events(f, layout, study.prompts, &list->count);
    list->count /= 2;
    run(f, &study);
    list->host = scatter_scan_events(f, layout, study.prompts, &list->count);
    run(f, &study);
    assert_that(test_relative_l2(study.estimate, from_sinogram, study.phantom.lines) == 0);

    list->weights = test_random(f, list->count, 1, 0.5f, 0.5f);
    run(f, &study);
    assert_near(sum_of(study.estimate, study.phantom.lines) /
                    sum_of(from_sinogram, study.phantom.lines),
                0.5, 0.1);
    finish(&study);
    term_destroy(study.options.efficiency);
}

/* Foam fills the field of view, and a wide energy window lets much scatter in. */
static void a_body_that_fills_the_field_gets_the_scatter_of_physics(void **state)
{
    struct fixture *f = *state;
    struct study study;
    struct grid box = {.size = {9, 9, 3}, .voxel_mm = {42, 42, 36}};

    start(f, &study, 5);
    struct layout *layout = study.phantom.layout;
    grid_centre(&box);
    const struct mu_map maps[] = {
        study.map,
        closed(f, (struct mu_map){box, test_random(f, grid_voxels(&box), 1, 0.05f, 0.05f)})};
    struct scatter_recipe recipe = scatter_phantom_recipe(&study.phantom);
    layout->scanner.energy_window_kev[0] = 300;
    study.options.maps = recipe.maps = maps;
    study.options.map_count = recipe.map_count = 2;

    const float *without_foam = values_of_views(f, study.attenuation, every_view(layout));
    attenuate(f, &study);
    const float *with_foam = values_of_views(f, study.attenuation, every_view(layout));
    for (int64_t i = 0; i < study.phantom.lines; i++)
        study.scan.trues[i] *= with_foam[i] / without_foam[i];
    replace_scatter(&study, scatter_of(f, &study, recipe), 1);
    assert_near(run(f, &study), 1, 0.05);
    assert_that(study.fit.fraction > 0.5);
    finish(&study);
}

BACKEND_SUITE(TEST(the_image_is_that_given_the_true_scatter),
              TEST(an_error_in_the_randoms_is_not_taken_for_scatter),
              TEST(the_scale_follows_a_detector_that_counts_more_scatter),
              TEST(counts_without_scatter_get_none),
              TEST(activity_beyond_an_end_is_taken_from_a_volume_or_the_counts),
              TEST(a_table_of_crystals_off_the_origin_gets_its_scatter),
              TEST(a_map_is_carried_on_unless_it_is_said_to_end),
              TEST(randoms_for_each_event_serve_like_their_sinogram),
              TEST(few_counts_keep_the_physical_scale), TEST(an_empty_frame_or_map_has_no_scatter),
              TEST(a_cut_map_does_not_pull_the_scale),
              TEST(a_coil_does_not_hide_the_lines_beside_the_body),
              TEST(events_give_the_estimate_of_their_sinogram_and_frames_do_not_mix),
              TEST(a_body_that_fills_the_field_gets_the_scatter_of_physics))
