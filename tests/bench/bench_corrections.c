/* The corrections for one frame of a torso in the Siemens mMR, and scatter with time of flight. */
#include "core/clock.h"
#include "core/random.h"
#include "core/vector.h"
#include "recon/corrections/pair_product.h"
#include "recon/corrections/randoms/randoms.h"
#include "recon/corrections/scatter/loop.h"
#include "recon/data/histogram.h"
#include "recon/model/composite_term.h"
#include "tests/bench/discovery.h"
#include "tests/bench/workloads.h"

#include <stdio.h>

enum {
    SUBSET_VIEWS = 4,
    FRAME_EVENTS = 10000000,
};

struct study {
    struct bench *bench;
    struct layout *layout;
    struct mu_map mu;
    float *image, *values; /* on the device */
    struct term *efficiency, *attenuation, *timed;
    struct randoms *randoms;
    struct scatter *scatter;
    struct scatter_fit fit;
    struct scatter_loop *loop;
    struct scatter_loop_frame frame;
};

/* An elliptic cylinder of 340 by 240 mm, whose activity is its mu. */
static int make_torso(struct study *study, struct grid grid, struct error *err)
{
    struct pool *pool = &study->bench->pool;
    float *mu = pool_host(pool, grid_voxels(&grid), sizeof *mu, err);

    grid_centre(&grid);
    for (int64_t i = 0; mu && i < grid_voxels(&grid); i++) {
        int voxel[3];

        grid_voxel(&grid, i, voxel);
        const float x = grid_position_mm(&grid, 0, voxel[0]) / 170;
        const float y = grid_position_mm(&grid, 1, voxel[1]) / 120;
        mu[i] = x * x + y * y < 1 ? 0.096f : 0;
    }
    study->mu = (struct mu_map){grid, mu};
    study->image = pool_upload(pool, mu, grid_voxels(&grid), sizeof *mu, err);
    return pool->failed ? -1 : 0;
}

static int set_up(struct study *study, struct scanner scanner, struct sinogram_binning binning,
                  struct tof tof, struct error *err)
{
    struct pool *pool = &study->bench->pool;
    float *crystal = pool_host(pool, scanner_crystals(&scanner), sizeof *crystal, err);
    struct sinogram_shape shape;

    scanner.energy_window_kev[0] = 430;
    scanner.energy_window_kev[1] = 610;
    scanner.energy_resolution = 0.145;
    if (!crystal || sinogram_shape_from_binning(&scanner, &binning, &shape, err) ||
        layout_create(pool->backend, &scanner, &shape, &tof, convention_of(LINES_PHYSICAL),
                      &study->layout, err))
        return -1;
    for (int n = 0; n < scanner_crystals(&scanner); n++)
        crystal[n] = 1 + 0.3f * sinf((float)n);
    study->values = pool_alloc(
        pool,
        layout_lines(study->layout, (struct view_range){0, 1, SUBSET_VIEWS}) * tof_slices(&tof),
        sizeof(float), err);
    if (!study->values ||
        pair_product_create(study->layout, &(struct pair_factors){.crystal = crystal},
                            &study->efficiency, err) ||
        attenuation_create(study->layout, &study->mu, 1, &study->attenuation, err) ||
        randoms_create(study->layout, NULL, &study->randoms, err))
        return -1;

    const double start_s = clock_now_s();
    if (scatter_create(study->layout, &study->mu, 1, (struct scatter_sampling){0}, &study->scatter,
                       err) ||
        backend_synchronize(pool->backend, err))
        return -1;
    printf("  scatter, set-up for a study: %.1f ms\n", 1e3 * (clock_now_s() - start_s));
    return 0;
}

static int read_all_views(void *context, struct error *err)
{
    const struct study *study = context;

    for (int view = 0; view < study->layout->shape.views; view += SUBSET_VIEWS)
        if (term_views(study->timed, (struct view_range){view, 1, SUBSET_VIEWS}, study->values,
                       err))
            return -1;
    return 0;
}

static int time_term(struct study *study, const char *label, struct term *term)
{
    study->timed = term;
    return bench_time(study->bench, label, read_all_views, study, NULL);
}

/* The efficiency stands in for every measured sinogram. */
static int fit_randoms(void *context, struct error *err)
{
    const struct study *study = context;
    struct term *term = NULL;
    const int rc = randoms_from_sinogram(study->randoms, study->efficiency, &term, NULL, err);

    term_destroy(term);
    return rc;
}

static int begin_frame(void *context, struct error *err)
{
    const struct study *study = context;
    struct term *any = study->efficiency;

    return scatter_begin_frame(study->scatter, &(struct scatter_frame){any, any, any, 1}, err);
}

static int simulate(void *context, struct error *err)
{
    const struct study *study = context;

    return scatter_simulate(study->scatter, &study->mu.grid, study->image, err);
}

static int update(void *context, struct error *err)
{
    struct study *study = context;

    return scatter_update(study->scatter, &study->mu.grid, study->image, &study->fit, err);
}

/* The fit predicts the sum of the estimate from coarse sums of its own. */
static int check_total(struct study *study, struct error *err)
{
    struct term *counts = scatter_counts(study->scatter);
    const struct scatter_frame frame = {.efficiency = study->efficiency,
                                        .prompts = study->efficiency};
    double total = 0, sum;

    if (scatter_begin_frame(study->scatter, &frame, err) || update(study, err))
        return -1;
    for (int view = 0; view < study->layout->shape.views; view += SUBSET_VIEWS) {
        const struct view_range views = {view, 1, SUBSET_VIEWS};

        if (term_views(counts, views, study->values, err) ||
            vector_sum(study->bench->backend,
                       layout_lines(study->layout, views) * term_slices(counts), study->values,
                       &sum, err))
            return -1;
        total += sum;
    }
    return bench_check(study->bench, "scatter, sum against the fit's",
                       fabs(total / study->fit.counts - 1), 0.01);
}

/* Lines within a third of the radius from the axis, and in the middle TOF bins. */
static struct event *random_events(const struct layout *layout, struct pool *pool,
                                   struct error *err)
{
    const uint64_t n = layout->scanner.crystals_per_ring, rings = layout->scanner.rings;
    struct event *events = pool_host(pool, FRAME_EVENTS, sizeof *events, err);
    struct random random = random_stream(1, 0);

    for (int i = 0; events && i < FRAME_EVENTS; i++) {
        const uint64_t first = random_bits(&random) % (n * rings);
        const uint64_t position = (first + 2 * n / 5 + random_bits(&random) % (n / 5)) % n;

        events[i] = (struct event){
            {(int32_t)first, (int32_t)(random_bits(&random) % rings * n + position)},
            layout->tof.bins > 0 ? (int32_t)(random_bits(&random) % 9) - 4 : 0,
        };
    }
    return events;
}

static int run_loop(void *context, struct error *err)
{
    struct study *study = context;

    return scatter_loop_run(study->loop, &study->frame, &study->fit, err);
}

/* The mMR's events are histogrammed; those with time of flight stay a list. */
static int time_loop(struct study *study, struct error *err)
{
    const struct layout *layout = study->layout;
    const struct event *events = random_events(layout, &study->bench->pool, err);
    struct scatter_loop_options options = {
        .maps = &study->mu, .map_count = 1, .efficiency = study->efficiency};
    struct histogram *histogram = NULL;
    struct sinogram_source source;
    int rc = -1;

    study->frame = (struct scatter_loop_frame){
        .events = {.host = events, .count = FRAME_EVENTS}, .scale = 1, .budget_bytes = INT64_MAX};
    if (!events ||
        product_term_create(layout, (struct term *[]){study->efficiency, study->attenuation}, 2,
                            &options.factor, err) ||
        randoms_from_events(study->randoms, &study->frame.background, NULL, err) ||
        scatter_loop_create(layout, &options, &study->loop, err))
        goto done;
    if (layout->tof.bins == 0) {
        if (histogram_create(layout, false, &histogram, err) ||
            histogram_add(histogram, events, FRAME_EVENTS, err))
            goto done;
        source = histogram_source(histogram);
        if (sinogram_term_create(layout, &source, (struct stored_meaning){0}, &study->frame.prompts,
                                 err))
            goto done;
    }
    rc = bench_time(study->bench, "scatter, 3 iterations on 10 M events", run_loop, study, NULL);
done:
    term_destroy(study->frame.prompts);
    histogram_destroy(histogram);
    scatter_loop_destroy(study->loop);
    term_destroy(study->frame.background);
    term_destroy(options.factor);
    return rc;
}

static int run(struct bench *bench, struct scanner scanner, struct sinogram_binning binning,
               struct tof tof, struct grid grid)
{
    struct study study = {.bench = bench};
    const bool failed =
        make_torso(&study, grid, &bench->err) ||
        set_up(&study, scanner, binning, tof, &bench->err) || check_total(&study, &bench->err) ||
        time_term(&study, "efficiency, all views", study.efficiency) ||
        time_term(&study, "attenuation, all views", study.attenuation) ||
        time_term(&study, "scatter counts, all views", scatter_counts(study.scatter)) ||
        bench_time(bench, "randoms from a sinogram", fit_randoms, &study, NULL) ||
        bench_time(bench, "scatter, start of a frame", begin_frame, &study, NULL) ||
        bench_time(bench, "scatter, simulation", simulate, &study, NULL) ||
        bench_time(bench, "scatter, simulation and fit", update, &study, NULL) ||
        time_loop(&study, &bench->err);

    scatter_destroy(study.scatter);
    randoms_destroy(study.randoms);
    term_destroy(study.attenuation);
    term_destroy(study.efficiency);
    layout_destroy(study.layout);
    return failed ? -1 : 0;
}

int bench_corrections(struct bench *bench)
{
    const struct scanner mmr = {
        .rings = 64,
        .crystals_per_ring = 504,
        .radius_mm = 335,
        .ring_pitch_mm = 4.0625,
        .block_crystals = 9,
        .virtual_crystals = 1,
    };
    const struct grid grid = {.size = {344, 344, 127}, .voxel_mm = {2.08626f, 2.08626f, 2.03125f}};

    return run(bench, mmr, (struct sinogram_binning){11, 60, 1, 344}, (struct tof){0}, grid);
}

int bench_corrections_tof(struct bench *bench)
{
    return run(bench, discovery_scanner(), discovery_binning(), discovery_tof(), discovery_grid());
}
