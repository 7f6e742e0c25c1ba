/* The whole estimate from each kind of scanner, counts, randoms and map. */
#include "recon/corrections/pair_efficiency.h"
#include "recon/corrections/pair_product.h"
#include "recon/model/stored_term.h"
#include "tests/support/scatter_study.h"

static void an_empty_frame_or_map_has_no_scatter(void **state)
{
    struct fixture *f = *state;
    struct scatter_study study;

    scatter_study_start(f, &study, 1);

    struct term *prompts = study.frame.counts.prompts;
    study.frame.counts.prompts = NULL;
    assert_that(scatter_study_run(f, &study) == 0);
    assert_that(study.fit.counts == 0 && study.fit.fraction == 0 && study.fit.scale == 1);

    scatter_loop_destroy(study.loop);
    study.loop = NULL;
    study.frame.counts.prompts = prompts;
    study.map.mu_per_cm = test_host(f, grid_voxels(&study.map.grid), sizeof(float));
    assert_that(scatter_study_run(f, &study) == 0 && study.fit.data_weight == 0);
    scatter_study_finish(&study);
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
    struct scatter_study study;

    scatter_study_start_with_all_orders(f, &study, 0.5f);

    const struct layout *rings = study.phantom.layout;
    const float *prompts = scatter_scan_prompts(f, &study.scan, study.phantom.lines, 2);
    struct layout *table =
        scatter_phantom_table(f, &study.phantom, scatter_phantom_move(f, &study.phantom));
    struct coarse_frame *counts = &study.frame.counts;
    study.map = closed_map(f, study.phantom.mu);
    study.options.efficiency = term_of_pairs(f, rings, study.scan.efficiency, table);
    scatter_study_attenuate(f, &study);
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
    scatter_study_finish(&study);
    term_destroy(study.options.efficiency);
    term_destroy(counts->background);
    layout_destroy(table);
}

static void randoms_for_each_event_serve_like_their_sinogram(void **state)
{
    struct fixture *f = *state;
    struct scatter_study study;

    scatter_study_start(f, &study, 0.1f);

    const struct layout *layout = study.phantom.layout;
    struct coarse_frame *counts = &study.frame.counts;
    assert_ok(
        f, pair_product_create(
               layout,
               &(struct pair_factors){
                   .crystal = test_random(f, scanner_crystals(&layout->scanner), 4, 0.45f, 0.65f)},
               &study.options.efficiency, &f->err));
    scatter_study_attenuate(f, &study);
    study.options.decays = 20000;

    const float *efficiency = values_of_views(f, study.options.efficiency, every_view(layout));
    for (int64_t i = 0; i < study.phantom.lines; i++)
        study.scan.randoms[i] = efficiency[i] * (float)(1 + i / layout->shape.planes % 37) / 15;
    *counts = (struct coarse_frame){.background = counts->background};
    counts->events.host =
        scatter_scan_events(f, layout, scatter_scan_prompts(f, &study.scan, study.phantom.lines, 3),
                            &counts->events.count);
    scatter_study_run(f, &study);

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
    scatter_study_run(f, &study);
    assert_near(study.fit.counts / from_sinogram.counts, 1, 0.01);
    assert_near(study.fit.fraction, from_sinogram.fraction, 0.002);
    scatter_study_finish(&study);
    term_destroy(counts->background);
    term_destroy(study.options.efficiency);
}

/* The phantom fills its map's first slice. */
static void a_map_is_carried_on_unless_it_is_said_to_end(void **state)
{
    struct fixture *f = *state;

    for (int ends = 0; ends < 2; ends++) {
        struct scatter_study study;

        scatter_study_start(f, &study, 0.01f);
        study.map = study.phantom.mu;
        study.options.maps_end = ends;
        study.options.decays = 20000;
        scatter_study_run(f, &study);
        assert_that(ends ? study.fit.outside < 0.01 : study.fit.outside > 0.03);
        scatter_study_finish(&study);
    }
}

static void events_give_the_estimate_of_their_sinogram_and_frames_do_not_mix(void **state)
{
    struct fixture *f = *state;
    struct scatter_study study;

    scatter_study_start(f, &study, 0.1f);

    const struct layout *layout = study.phantom.layout;
    float *crystal = test_random(f, scanner_crystals(&layout->scanner), 4, 0.45f, 0.65f);
    crystal[200] = 0;
    assert_ok(f, pair_product_create(layout, &(struct pair_factors){.crystal = crystal},
                                     &study.options.efficiency, &f->err));
    scatter_study_attenuate(f, &study);
    study.options.decays = 20000;
    scatter_study_run(f, &study);

    const float *from_sinogram = study.estimate;
    struct event_list *list = &study.frame.counts.events;
    study.frame.counts.prompts = NULL;
    list->host = scatter_scan_events(f, layout, study.prompts, &list->count);
    list->count /= 2;
    scatter_study_run(f, &study);
    list->host = scatter_scan_events(f, layout, study.prompts, &list->count);
    scatter_study_run(f, &study);
    assert_that(test_relative_l2(study.estimate, from_sinogram, study.phantom.lines) == 0);

    list->weights = test_random(f, list->count, 1, 0.5f, 0.5f);
    scatter_study_run(f, &study);
    assert_near(sum_of(study.estimate, study.phantom.lines) /
                    sum_of(from_sinogram, study.phantom.lines),
                0.5, 0.1);
    scatter_study_finish(&study);
    term_destroy(study.options.efficiency);
}

BACKEND_SUITE(TEST(an_empty_frame_or_map_has_no_scatter),
              TEST(a_table_of_crystals_off_the_origin_gets_its_scatter),
              TEST(randoms_for_each_event_serve_like_their_sinogram),
              TEST(a_map_is_carried_on_unless_it_is_said_to_end),
              TEST(events_give_the_estimate_of_their_sinogram_and_frames_do_not_mix))
