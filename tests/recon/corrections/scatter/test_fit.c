#include "recon/corrections/pair_product.h"
#include "recon/corrections/scatter/scatter.h"
#include "tests/support/corrections.h"
#include "tests/support/scatter_phantom.h"

/* Data that hold STIR's scatter. The fits here are given the true image. */
struct trial {
    struct scatter_phantom phantom;
    struct scatter_scan scan;
    struct scatter *scatter;
    struct scatter_fit fit;
    float *estimate;
};

static struct trial start(struct fixture *f, float counts_per_mm)
{
    struct trial trial = {.phantom = scatter_phantom_create(f, NULL)};

    trial.scan = scatter_phantom_scan(f, &trial.phantom, counts_per_mm);
    return trial;
}

static void finish(struct trial *trial)
{
    scatter_destroy(trial->scatter);
    layout_destroy(trial->phantom.layout);
}

static void create(struct fixture *f, struct trial *trial, const struct mu_map *maps, int count)
{
    assert_ok(f, scatter_create(trial->phantom.layout, maps, count,
                                (struct scatter_sampling){40, 800}, &trial->scatter, &f->err));
}

static void update(struct fixture *f, struct trial *trial)
{
    const struct grid *grid = &trial->phantom.mu.grid;

    assert_ok(f, scatter_update(trial->scatter, grid,
                                test_upload(f, trial->phantom.activity, grid_voxels(grid)),
                                &trial->fit, &f->err));
    trial->estimate =
        values_of_views(f, scatter_counts(trial->scatter), every_view(trial->phantom.layout));
}

/* Returns the estimate's sum over the true scatter's, in the lines that have some efficiency. */
static double fit_sinogram(struct fixture *f, struct trial *trial, uint64_t seed)
{
    const struct layout *layout = trial->phantom.layout;
    const int64_t lines = trial->phantom.lines;
    const struct scatter_frame frame = {
        .efficiency = sinogram_as_term(f, layout, trial->scan.efficiency, false),
        .prompts =
            sinogram_as_term(f, layout, scatter_scan_prompts(f, &trial->scan, lines, seed), false),
        .background = sinogram_as_term(f, layout, trial->scan.randoms, false),
    };

    if (!trial->scatter)
        create(f, trial, &trial->phantom.mu, 1);
    assert_ok(f, scatter_begin_frame(trial->scatter, &frame, &f->err));
    assert_that(
        sum_of(values_of_views(f, scatter_counts(trial->scatter), every_view(layout)), lines) == 0);
    update(f, trial);
    return sum_of(trial->estimate, lines) / sum_of(trial->scan.scatter, lines);
}

static void the_tails_give_the_total(void **state)
{
    struct fixture *f = *state;
    struct trial trial = start(f, 5);
    const double total = fit_sinogram(f, &trial, 1);

    print_message("fitted total: %.4f\n", total);
    assert_near(total, 1, 0.05);
    assert_near(trial.fit.counts / sum_of(trial.estimate, trial.phantom.lines), 1, 0.005);
    assert_that(trial.fit.tail_weight > 0.99 && !trial.fit.limited);
    finish(&trial);
}

static void the_fit_follows_scatter_from_beyond_one_end(void **state)
{
    struct fixture *f = *state;
    struct trial trial = start(f, 20);
    const struct sinogram_lines *lines = &trial.phantom.layout->lines;

    for (int64_t i = 0; i < trial.phantom.lines; i++) {
        const float *z_mm = lines->plane_mm[i % lines->planes];
        trial.scan.scatter[i] *= 1.5f + (z_mm[0] + z_mm[1]) / 200;
    }
    fit_sinogram(f, &trial, 1);
    /* One scale for all planes would be 17 % off. */
    assert_at_most(test_relative_l2(trial.estimate, trial.scan.scatter, trial.phantom.lines), 0.07);
    finish(&trial);
}

static void few_counts_keep_the_scale_plausible(void **state)
{
    struct fixture *f = *state;
    struct trial trial = start(f, 0.001f);

    /* The tails hold about 75 scattered counts and as many randoms. */
    for (int seed = 0; seed < 4; seed++) {
        assert_near(fit_sinogram(f, &trial, seed), 1, 0.35);
        assert_that(trial.fit.tail_weight > 0 && trial.fit.tail_weight < 0.9);
    }
    finish(&trial);
}

static void an_empty_frame_has_no_scatter(void **state)
{
    struct fixture *f = *state;
    struct trial trial = start(f, 1);

    create(f, &trial, &trial.phantom.mu, 1);
    trial.phantom.activity = test_host(f, grid_voxels(&trial.phantom.mu.grid), sizeof(float));
    assert_ok(f, scatter_begin_frame(trial.scatter, &(struct scatter_frame){0}, &f->err));
    update(f, &trial);
    assert_that(sum_of(trial.estimate, trial.phantom.lines) == 0);
    assert_that(trial.fit.counts == 0 && trial.fit.fraction == 0 && trial.fit.scale == 1);
    finish(&trial);
}

static void an_empty_map_has_no_scatter(void **state)
{
    struct fixture *f = *state;
    struct trial trial = start(f, 1);

    trial.phantom.mu.mu_per_cm = test_host(f, grid_voxels(&trial.phantom.mu.grid), sizeof(float));
    assert_that(fit_sinogram(f, &trial, 1) == 0 && trial.fit.tail_weight == 0);
    finish(&trial);
}

static void a_misplaced_map_is_noticed(void **state)
{
    struct fixture *f = *state;
    struct trial trial = start(f, 5);

    trial.phantom.mu.grid.voxel_mm[0] = trial.phantom.mu.grid.voxel_mm[1] = 5;
    fit_sinogram(f, &trial, 1);
    assert_that(trial.fit.limited && trial.fit.scale < 3.001);
    finish(&trial);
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

static void a_coil_does_not_hide_the_tails(void **state)
{
    struct fixture *f = *state;
    struct trial trial = start(f, 5);

    create(f, &trial, (struct mu_map[]){coil(f), trial.phantom.mu}, 2);
    fit_sinogram(f, &trial, 1);
    assert_that(trial.fit.tail_weight > 0.99);
    finish(&trial);
}

static void events_give_the_fit_of_their_sinogram(void **state)
{
    struct fixture *f = *state;
    struct trial trial = start(f, 0.3f);
    const struct layout *layout = trial.phantom.layout;
    const float *prompts = scatter_scan_prompts(f, &trial.scan, trial.phantom.lines, 1);
    float *crystal = test_random(f, scanner_crystals(&layout->scanner), 4, 0.45f, 0.65f);
    struct scatter_frame frame = {
        .prompts = sinogram_as_term(f, layout, prompts, false),
        .background = sinogram_as_term(f, layout, trial.scan.randoms, false),
    };
    int64_t count;
    const struct event *events = scatter_scan_events(f, layout, prompts, &count);

    crystal[200] = 0;
    assert_ok(f, pair_product_create(layout, &(struct pair_factors){.crystal = crystal},
                                     &frame.efficiency, &f->err));
    create(f, &trial, &trial.phantom.mu, 1);
    assert_ok(f, scatter_begin_frame(trial.scatter, &frame, &f->err));
    update(f, &trial);
    const float *from_sinogram = trial.estimate;

    frame.prompts = NULL;
    assert_ok(f, scatter_begin_frame(trial.scatter, &frame, &f->err));
    assert_ok(f, scatter_add_prompts(trial.scatter, upload_events(f, events, 1000), &f->err));
    assert_ok(f, scatter_add_prompts(trial.scatter, upload_events(f, events + 1000, count - 1000),
                                     &f->err));
    update(f, &trial);
    /* A line at the edge of the tails may fall on either side in the two projectors. */
    assert_at_most(test_relative_l2(trial.estimate, from_sinogram, trial.phantom.lines), 2e-3);
    term_destroy(frame.efficiency);
    finish(&trial);
}

BACKEND_SUITE(TEST(the_tails_give_the_total), TEST(the_fit_follows_scatter_from_beyond_one_end),
              TEST(few_counts_keep_the_scale_plausible), TEST(an_empty_frame_has_no_scatter),
              TEST(an_empty_map_has_no_scatter), TEST(a_misplaced_map_is_noticed),
              TEST(a_coil_does_not_hide_the_tails), TEST(events_give_the_fit_of_their_sinogram))
