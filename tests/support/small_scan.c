#include "tests/support/small_scan.h"

#include "recon/corrections/attenuation.h"
#include "recon/model/composite_term.h"
#include "recon/model/term.h"
#include "recon/simulation/events.h"
#include "recon/simulation/simulation.h"

#include <string.h>

enum {
    ATTENUATION,
    EFFICIENCY,
    PAIRS,
    FACTOR,
    RANDOMS,
    PROMPTS,
};

struct table {
    const float *values;
    int64_t view_values;
};

static int read_table(void *context, struct view_range views, float *values, struct error *err)
{
    const struct table *table = context;

    (void)err;
    for (int64_t n = 0; n < views.count; n++)
        memcpy(values + n * table->view_values,
               table->values + (views.first + n * views.stride) * table->view_values,
               (size_t)table->view_values * sizeof *values);
    return 0;
}

static struct term *random_term(struct fixture *f, const struct layout *layout, uint64_t seed,
                                float mean)
{
    const int64_t lines = sinogram_shape_lines(&layout->shape);
    struct table *table = test_host(f, 1, sizeof *table);
    const struct sinogram_source source = {
        .shape = &layout->shape, .read = read_table, .context = table};
    struct term *term = NULL;

    *table = (struct table){test_random(f, lines, seed, 0.7f * mean, 1.3f * mean),
                            lines / layout->shape.views};
    assert_ok(f, sinogram_term_create(layout, &source, (struct stored_meaning){0}, &term, &f->err));
    return term;
}

static float *draw_object(struct fixture *f, const struct grid *grid, float body, float spot)
{
    float *image = test_host(f, grid_voxels(grid), sizeof *image);

    for (int64_t i = 0; i < grid_voxels(grid); i++) {
        int voxel[3];
        grid_voxel(grid, i, voxel);
        const float x = grid_position_mm(grid, 0, voxel[0]),
                    y = grid_position_mm(grid, 1, voxel[1]);
        if (hypotf((x - 8) / 60, (y + 5) / 45) < 1)
            image[i] = hypotf(x - 30, y - 10) < 15 && voxel[2] > 2 ? spot : body;
    }
    return image;
}

static struct small_scan *describe(struct fixture *f, struct small_scan_options options)
{
    const struct scanner scanner = {.rings = 4,
                                    .crystals_per_ring = 72,
                                    .radius_mm = 140,
                                    .depth_mm = 5,
                                    .ring_pitch_mm = 9,
                                    .view_offset_deg = 2,
                                    .block_crystals = 9,
                                    .virtual_crystals = 1};
    const struct tof tof = {options.tof ? 7 : 0, 27, 22, 3};
    struct system_options system = {.grid = {{23, 21, 7}, {8, 8.5f, 4.5f}, {0}},
                                    .fov_radius_mm = 85};
    struct sinogram_shape *shape = test_host(f, 1, sizeof *shape);
    struct small_scan *scan = test_host(f, 1, sizeof *scan);
    struct term **terms = scan->terms;

    grid_centre(&system.grid);
    for (int axis = 0; axis < 3; axis++)
        system.psf_fwhm_mm[axis] = options.psf_fwhm_mm;
    assert_ok(f, sinogram_shape_from_binning(&scanner, &(struct sinogram_binning){1, 3, 1, 33},
                                             shape, &f->err));
    assert_ok(f, layout_create(options.backend, &scanner, shape, &tof,
                               convention_of(LINES_PHYSICAL), &scan->layout, &f->err));
    assert_ok(f, system_create(scan->layout, &system, &scan->system, &f->err));
    scan->truth = draw_object(f, &system.grid, 1, 4);

    const struct mu_map map = {system.grid, draw_object(f, &system.grid, 0.096f, 0.15f)};
    const double randoms =
        options.counts * options.randoms_fraction / (double)sinogram_shape_lines(shape);
    assert_ok(f, attenuation_create(scan->layout, &map, 1, &terms[ATTENUATION], &f->err));
    terms[EFFICIENCY] = random_term(f, scan->layout, 1, 1);
    assert_ok(f, pair_count_term_create(scan->layout, &terms[PAIRS], &f->err));
    assert_ok(f, product_term_create(scan->layout, terms, FACTOR, &terms[FACTOR], &f->err));
    terms[RANDOMS] = randoms > 0 ? random_term(f, scan->layout, 2, (float)randoms) : NULL;
    scan->model = (struct model){.factor = terms[FACTOR], .background = terms[RANDOMS], .scale = 1};
    return scan;
}

static void draw_events(struct fixture *f, struct small_scan_options options,
                        struct small_scan *scan)
{
    options.backend = f->cpu;

    struct small_scan *source = describe(f, options);
    struct model model = {.factor = source->model.factor, .scale = 1};
    struct term *expected = NULL, *counts = NULL;
    struct event_set *set = NULL;
    double trues = 0;

    assert_ok(f, expected_term_create(source->system, &model, source->truth, &expected, &f->err));
    assert_ok(f, term_total(expected, &trues, &f->err));
    scan->model.scale = model.scale = options.counts * (1 - options.randoms_fraction) / trues;
    model.background = source->model.background;
    assert_ok(f, poisson_term_create(expected, 7, &counts, &f->err));
    assert_ok(f, event_set_create(counts, options.counts, 8, &set, &f->err));

    struct event *events = test_host(f, event_set_count(set), sizeof *events);
    assert_ok(f, event_set_read(set, 0, event_set_count(set), events, &f->err));
    scan->events = (struct event_list){.host = events, .count = event_set_count(set)};
    event_set_destroy(set);
    term_destroy(counts);
    term_destroy(expected);
    small_scan_destroy(source);
}

struct small_scan *small_scan_create(struct fixture *f, struct small_scan_options options)
{
    struct small_scan *scan = describe(f, options);

    draw_events(f, options, scan);
    assert_ok(f, histogram_create(scan->layout, true, &scan->histogram, &f->err));
    assert_ok(f, histogram_add(scan->histogram, scan->events.host, scan->events.count, &f->err));

    const struct sinogram_source source = histogram_source(scan->histogram);
    assert_ok(f, sinogram_term_create(scan->layout, &source, (struct stored_meaning){0},
                                      &scan->prompts, &f->err));
    scan->terms[PROMPTS] = scan->prompts;
    return scan;
}

static void drop_likelihood(struct small_scan *scan)
{
    likelihood_destroy(scan->likelihood);
    measurement_destroy(scan->data);
    sensitivity_destroy(scan->sensitivity);
}

void small_scan_destroy(struct small_scan *scan)
{
    drop_likelihood(scan);
    for (int n = 0; n < COUNT_OF(scan->terms); n++)
        term_destroy(scan->terms[n]);
    histogram_destroy(scan->histogram);
    system_destroy(scan->system);
    layout_destroy(scan->layout);
}

struct likelihood *small_scan_likelihood(struct fixture *f, struct small_scan *scan, bool listmode,
                                         int subsets, int64_t budget_bytes)
{
    const struct sensitivity_options sensitivity = {.factor = scan->model.factor,
                                                    .subsets = listmode ? 1 : subsets,
                                                    .budget_bytes = budget_bytes};
    const struct measurement_options data = {
        .model = &scan->model, .subsets = subsets, .budget_bytes = budget_bytes};

    drop_likelihood(scan);
    assert_ok(f, sensitivity_create(scan->system, &sensitivity, &scan->sensitivity, &f->err));
    assert_ok(f, listmode ? event_measurement_create(scan->system, scan->events, &data, &scan->data,
                                                     &f->err)
                          : sinogram_measurement_create(scan->system, scan->prompts, &data,
                                                        &scan->data, &f->err));
    assert_ok(f, likelihood_create(scan->data, scan->sensitivity, &scan->likelihood, &f->err));
    return scan->likelihood;
}
