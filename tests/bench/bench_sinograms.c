#include "tests/bench/workloads.h"

#include "core/vector.h"
#include "projectors/sinogram_projector.h"
#include "tests/bench/discovery.h"
#include "tests/bench/peer_timing.h"

#include <stdio.h>

enum {
    CHECKED_CHORDS = 7
};

struct workload {
    struct scanner scanner;
    struct sinogram_binning binning;
    struct view_range views;
    struct grid grid;
    struct tof tof;
    bool with_peer;
};

struct projection {
    struct sinogram_lines lines;
    struct sinogram_projector_options options;
    struct sinogram_projector *projector;
    struct view_range views;
    int64_t chord_values, count;
    float *image, *projected, *values, *back;
};

static int forward(void *context, struct error *err)
{
    const struct projection *p = context;

    return sinogram_projector_forward(p->projector, p->views, p->image, p->projected, err);
}

static int back(void *context, struct error *err)
{
    const struct projection *p = context;

    return sinogram_projector_back(p->projector, p->views, p->values, p->back, err);
}

static int set_up(struct bench *bench, const struct workload *work, struct projection *p)
{
    struct pool *pool = &bench->pool;
    struct error *err = &bench->err;
    struct sinogram_shape *shape = pool_host(pool, 1, sizeof *shape, err);

    if (!shape || sinogram_shape_from_binning(&work->scanner, &work->binning, shape, err) ||
        sinogram_lines_build(&work->scanner, shape, LINES_PHYSICAL, pool, &p->lines, err))
        return -1;
    p->options = (struct sinogram_projector_options){
        .grid = work->grid, .lines = &p->lines, .tof = work->tof};
    grid_centre(&p->options.grid);
    p->views = work->views;
    p->chord_values = (int64_t)tof_slices(&work->tof) * shape->planes;
    p->count = p->chord_values * p->views.count * shape->tangential_bins;
    p->image = random_cylinder(bench, &p->options.grid, DISCOVERY_OBJECT_RADIUS_MM);
    p->values = bench_random(bench, p->count, 2, 0, 1);
    p->projected = pool_alloc(pool, p->count, sizeof(float), err);
    p->back = pool_alloc(pool, grid_voxels(&work->grid), sizeof(float), err);
    if (!p->image || !p->values || pool->failed)
        return -1;
    return sinogram_projector_create(bench->backend, &p->options, &p->projector, err);
}

/* Rays are too slow for all chords. To pick a few, they see each chord as a view of its own. */
static int check_against_rays(struct bench *bench, const struct projection *p)
{
    const int bins = p->lines.tangential_bins, apart = bins / (CHECKED_CHORDS + 1);
    const int view = p->views.count / 2, first = view * bins + apart;
    const struct view_range chords = {view_range_chord(p->views, bins, first), apart,
                                      CHECKED_CHORDS};
    const int64_t count = CHECKED_CHORDS * p->chord_values;
    float *ours = pool_alloc(&bench->pool, 2 * count, sizeof *ours, &bench->err);
    struct sinogram_lines lines = p->lines;
    struct sinogram_projector_options options = p->options;
    struct sinogram_projector *rays = NULL;

    lines.views *= bins;
    lines.tangential_bins = 1;
    options.lines = &lines;
    options.plain_rays = true;
    bool failed = !ours ||
                  sinogram_projector_create(bench->backend, &options, &rays, &bench->err) ||
                  sinogram_projector_forward(rays, chords, p->image, ours + count, &bench->err);
    for (int n = 0; n < CHECKED_CHORDS && !failed; n++)
        failed = backend_copy(bench->backend, ours + n * p->chord_values,
                              p->projected + (first + n * apart) * p->chord_values, p->chord_values,
                              sizeof *ours, &bench->err);
    sinogram_projector_destroy(rays);
    return failed ? -1
                  : bench_check_arrays(bench, "difference from rays", count, ours, ours + count,
                                       options.tof.bins > 0 ? 1e-3 : 1e-4);
}

static int check(struct bench *bench, struct projection *p)
{
    struct error *err = &bench->err;
    double in_data = NAN, in_image = NAN;

    if (forward(p, err) || back(p, err) || check_against_rays(bench, p) ||
        vector_dot(bench->backend, p->count, p->projected, p->values, &in_data, err) ||
        vector_dot(bench->backend, grid_voxels(&p->options.grid), p->image, p->back, &in_image,
                   err))
        return -1;
    return bench_check(bench, "error of the adjoint", fabs(in_image / in_data - 1), 1e-5);
}

/* Planes fastest, which suits the peer's caches best. */
static int list_lines(struct bench *bench, const struct projection *p, struct rays *rays)
{
    const int planes = p->lines.planes, bins = p->lines.tangential_bins;
    const int64_t count = (int64_t)p->views.count * bins * planes;
    float(*ends_mm)[3] = pool_host(&bench->pool, 2 * count, sizeof *ends_mm, &bench->err);

    for (int64_t i = 0; ends_mm && i < 2 * count; i++) {
        const int64_t end = i / count, line = i % count;
        const float *xy_mm = p->lines.chord_mm[view_range_chord(p->views, bins, line / planes)];

        ends_mm[i][0] = xy_mm[2 * end];
        ends_mm[i][1] = xy_mm[2 * end + 1];
        ends_mm[i][2] = p->lines.plane_mm[line % planes][end];
    }
    const float *first_mm =
        pool_upload(&bench->pool, ends_mm, 2 * count, sizeof *ends_mm, &bench->err);
    if (!first_mm)
        return -1;
    *rays = (struct rays){.count = count,
                          .first_mm = first_mm,
                          .second_mm = first_mm + 3 * count,
                          .tof = p->options.tof};
    return 0;
}

/* The peer orders TOF bins otherwise, so the results are compared by their sums of squares. */
static int compare_with_peer(struct bench *bench, struct projection *p, double our_ms)
{
    struct backend *backend = bench->backend;
    struct error *err = &bench->err;
    struct peer *peer = NULL;
    struct rays rays;
    struct timing there, and_back;
    double ours = NAN, theirs = NAN;

    const bool failed = vector_dot(backend, p->count, p->projected, p->projected, &ours, err) ||
                        backend_zero(backend, p->projected, p->count, sizeof *p->projected, err) ||
                        list_lines(bench, p, &rays) ||
                        peer_create(backend, bench->peer_path, &peer, err) ||
                        peer_set_lines(peer, &p->options.grid, &rays, err) ||
                        peer_time_forward(bench, peer, p->image, p->projected, &there) ||
                        vector_dot(backend, p->count, p->projected, p->projected, &theirs, err) ||
                        bench_check(bench, "difference from the peer's norm",
                                    fabs(sqrt(theirs / ours) - 1), 3e-3) ||
                        peer_time_back(bench, peer, p->values, p->back, &and_back);
    if (!failed)
        printf("  %.1f times as fast as %s\n", (there.median_ms + and_back.median_ms) / our_ms,
               peer_name(peer));
    peer_destroy(peer);
    return failed ? -1 : 0;
}

static int run(struct bench *bench, const struct workload *work)
{
    struct projection p = {0};
    struct timing there, and_back;

    bool failed = set_up(bench, work, &p) || check(bench, &p) ||
                  bench_time(bench, "forward", forward, &p, &there) ||
                  bench_time(bench, "back", back, &p, &and_back);
    if (!failed) {
        const double both_ms = there.median_ms + and_back.median_ms;
        printf("  %-40s %10.3f ms\n", "forward + back", both_ms);
        failed = bench->peer_path && work->with_peer && compare_with_peer(bench, &p, both_ms);
    }
    sinogram_projector_destroy(p.projector);
    return failed ? -1 : 0;
}

static int run_discovery(struct bench *bench, struct view_range views, struct tof tof)
{
    return run(bench, &(struct workload){discovery_scanner(), discovery_binning(), views,
                                         discovery_grid(), tof, true});
}

int bench_sinogram(struct bench *bench)
{
    return run_discovery(bench, discovery_subset(), (struct tof){0});
}

int bench_tof_sinogram(struct bench *bench)
{
    return run_discovery(bench, discovery_subset(), discovery_tof());
}

int bench_tof_view(struct bench *bench)
{
    return run_discovery(bench, (struct view_range){34, 1, 1}, discovery_tof());
}

int bench_mmr_subset(struct bench *bench)
{
    const struct workload work = {
        .scanner = {.rings = 64,
                    .crystals_per_ring = 504,
                    .radius_mm = 335,
                    .ring_pitch_mm = 4.0625},
        .binning = {.span = 11,
                    .max_ring_difference = 60,
                    .view_mashing = 1,
                    .tangential_bins = 344},
        .views = {.first = 0, .stride = 21, .count = 12},
        .grid = {.size = {344, 344, 127}, .voxel_mm = {2.08626f, 2.08626f, 2.03125f}},
        .with_peer = true,
    };

    return run(bench, &work);
}

static struct workload siemens_vision(int rings, int span, int view_mashing)
{
    return (struct workload){
        .scanner = {.rings = rings,
                    .crystals_per_ring = 798,
                    .radius_mm = 417,
                    .ring_pitch_mm = 3.29114},
        .binning = {span, rings - 1, view_mashing, .tangential_bins = 520},
        .views = {.first = 1, .stride = 1, .count = 1},
        .grid = {.size = {440, 440, 2 * rings - 1}, .voxel_mm = {1.65f, 1.65f, 1.64557f}},
    };
}

int bench_vision_subset(struct bench *bench)
{
    struct workload work = siemens_vision(80, 19, 7);

    work.views = (struct view_range){.first = 1, .stride = 11, .count = 5};
    work.tof = (struct tof){.bins = 33,
                            .bin_mm = (float)(143 * TOF_MM_PER_PS),
                            .sigma_mm = (float)(214 * TOF_MM_PER_PS / FWHM_PER_SIGMA),
                            .sigmas = 3};
    return run(bench, &work);
}

int bench_quadra_view(struct bench *bench)
{
    struct workload work = siemens_vision(323, 1, 1);

    work.views.first = 50;
    return run(bench, &work);
}
