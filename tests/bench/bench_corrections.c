/* The corrections for one frame of a torso in the Siemens mMR, and scatter with time of flight. */
#include "core/random.h"
#include "recon/corrections/pair_product.h"
#include "recon/corrections/randoms/randoms.h"
#include "recon/corrections/scatter/loop.h"
#include "recon/corrections/scatter/medium.h"
#include "recon/corrections/scatter/term.h"
#include "recon/model/composite_term.h"
#include "tests/bench/discovery.h"
#include "tests/bench/workloads.h"

#include <stdio.h>

enum {
    SUBSET_VIEWS = 4,
    FRAME_EVENTS = 10000000,
    DECAYS = 1 << 22,
    GPU_DECAYS = 1 << 27,
};

struct study {
    struct bench *bench;
    struct layout *layout;
    struct mu_map mu;
    float *values; /* on the device */
    struct term *efficiency, *attenuation, *timed;
    struct randoms *randoms;
    struct transport *transport;
    struct tally *tally;
    int64_t decays;
    struct activity activity;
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

static int follow_decays(void *context, struct error *err)
{
    const struct study *study = context;

    return transport_run(study->transport, &study->activity, study->decays, 1, study->tally, err);
}

/* Scattered pairs for each decay: the table times the geometric efficiency of its detectors, over
 * the scanner's rings. The first and the last of those are half within it. */
static int scattered_share(const struct study *study, double *share, struct error *err)
{
    const struct scatter_table *table = tally_lines(study->tally);
    const struct coarse_detectors *d = &table->detectors;
    const struct grid *grid = &study->activity.grid;
    const double pitch_mm = coarse_ring_pitch_mm(d);
    float *values = pool_host(&study->bench->pool, scatter_table_size(table), sizeof *values, err);
    double pairs = 0, decays = 0;

    if (!values || backend_download(study->bench->backend, values, table->values,
                                    scatter_table_size(table), sizeof *values, err))
        return -1;
    for (int n = 0; n < d->positions * d->positions; n++) {
        const int first = n / d->positions, second = n % d->positions;
        const double chord_mm = 2 * d->radius_mm * sin(M_PI * (second - first) / d->positions);

        for (int a = 1; a < d->rings - 1 && first < second; a++)
            for (int b = 1; b < d->rings - 1; b++)
                pairs += values[(n * d->rings + a) * d->rings + b] *
                         (a == 1 || a == d->rings - 2 ? 0.5 : 1) *
                         (b == 1 || b == d->rings - 2 ? 0.5 : 1) /
                         pow(1 + pow((a - b) * pitch_mm / chord_mm, 2), 2);
    }
    for (int64_t i = 0; i < grid_voxels(grid); i++)
        decays += study->activity.values[i];
    *share = pairs * pow(M_PI / d->positions * pitch_mm, 2) / (2 * M_PI) /
             (decays * pow(grid->voxel_mm[0], 3));
    return 0;
}

/* The time includes listing the sources and smoothing the table. */
static int time_transport(struct study *study, struct error *err)
{
    const struct layout *layout = study->layout;
    const struct detector_cylinder cylinder = detector_cylinder_of(&layout->scanner);
    const struct tally_options cells = {coarse_detectors_of(cylinder), layout->tof, true};
    struct timing timing;
    struct mu_map medium;
    double share = 0;

    if (scatter_medium_build(&study->mu, 1, cylinder, false, &study->bench->pool, &medium, err) ||
        transport_create(layout->backend, &layout->scanner, &medium, SCATTER_ALL_ORDERS,
                         &study->transport, err) ||
        tally_create(layout->backend, &cells, &study->tally, err))
        return -1;
    study->activity = activity_of(&medium.grid, medium.mu_per_cm);
    study->decays = BACKEND_IS_CUDA(layout->backend) ? GPU_DECAYS : DECAYS;
    if (bench_time(study->bench, "scatter, transport", follow_decays, study, &timing) ||
        scattered_share(study, &share, err))
        return -1;

    const double per_s = 1e3 * (double)study->decays / timing.median_ms;
    printf("  %.3g weighted decays/s; a decay in nature gives %.3g scattered coincidences\n", per_s,
           share);
    return 0;
}

/* The fit predicts the sum of the estimate from coarse sums of its own. */
static int check_total(struct study *study, struct error *err)
{
    double total = 0;

    if (term_total(scatter_loop_counts(study->loop), &total, err))
        return -1;
    return bench_check(study->bench, "scatter, sum against the fit's",
                       fabs(total / study->fit.counts - 1), 0.01);
}

/* Lines within a third of the radius from the axis, and one in eight within twice that; in the
 * middle TOF bins. */
static struct event *random_events(const struct layout *layout, struct pool *pool,
                                   struct error *err)
{
    const uint64_t n = layout->scanner.crystals_per_ring, rings = layout->scanner.rings;
    struct event *events = pool_host(pool, FRAME_EVENTS, sizeof *events, err);
    struct random random = random_stream(1, 0);

    for (int i = 0; events && i < FRAME_EVENTS; i++) {
        const uint64_t first = random_bits(&random) % (n * rings);
        const uint64_t fan = i % 8 == 0 ? 2 * n / 5 : n / 5;
        const uint64_t position = (first + (n - fan) / 2 + random_bits(&random) % fan) % n;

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

static int time_loop(struct study *study, struct error *err)
{
    const struct layout *layout = study->layout;
    const struct event *events = random_events(layout, &study->bench->pool, err);
    struct scatter_loop_options options = {
        .maps = &study->mu, .map_count = 1, .efficiency = study->efficiency};

    study->frame = (struct scatter_loop_frame){
        .counts.events = {.host = events, .count = FRAME_EVENTS}, .scale = 1};

    const bool failed =
        !events ||
        product_term_create(layout, (struct term *[]){study->efficiency, study->attenuation}, 2,
                            &options.factor, err) ||
        randoms_from_events(study->randoms, &study->frame.counts.background, NULL, err) ||
        scatter_loop_create(layout, &options, &study->loop, err) ||
        bench_time(study->bench, "scatter, the estimate for 10 M events", run_loop, study, NULL) ||
        check_total(study, err) ||
        time_term(study, "scatter counts, all views", scatter_loop_counts(study->loop));
    scatter_loop_destroy(study->loop);
    term_destroy(study->frame.counts.background);
    term_destroy(options.factor);
    return failed ? -1 : 0;
}

static int run(struct bench *bench, struct scanner scanner, struct sinogram_binning binning,
               struct tof tof, struct grid grid)
{
    struct study study = {.bench = bench};
    const bool failed = make_torso(&study, grid, &bench->err) ||
                        set_up(&study, scanner, binning, tof, &bench->err) ||
                        time_term(&study, "efficiency, all views", study.efficiency) ||
                        time_term(&study, "attenuation, all views", study.attenuation) ||
                        bench_time(bench, "randoms from a sinogram", fit_randoms, &study, NULL) ||
                        time_transport(&study, &bench->err) || time_loop(&study, &bench->err);

    tally_destroy(study.tally);
    transport_destroy(study.transport);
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
