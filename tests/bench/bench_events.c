#include "tests/bench/workloads.h"

#include "projectors/event_projector.h"
#include "tests/bench/cylinder_events.h"
#include "tests/bench/discovery.h"
#include "tests/bench/morton_events.h"
#include "tests/bench/peer_timing.h"

#include <stdio.h>

/* Events in one or more batches of `count`; the arrays are on the device, `host_events` apart. */
struct list {
    struct event_projector_options options;
    struct event_projector *projector;
    int batches;
    int64_t count, batch_bytes;
    struct event *host_events, *events;
    char *sorted;
    uint32_t *order;
    float *image, *back, *values, *forward;
};

static int run_sort(void *context, struct error *err)
{
    const struct list *l = context;

    for (int n = 0; n < l->batches; n++)
        if (event_projector_sort(l->projector, l->events + n * l->count, l->count,
                                 l->sorted + n * l->batch_bytes, l->order + n * l->count, err))
            return -1;
    return 0;
}

static int run_forward(void *context, struct error *err)
{
    const struct list *l = context;

    for (int n = 0; n < l->batches; n++)
        if (event_projector_forward(l->projector, l->sorted + n * l->batch_bytes, l->count,
                                    l->image, l->forward, err))
            return -1;
    return 0;
}

static int run_back(void *context, struct error *err)
{
    const struct list *l = context;

    for (int n = 0; n < l->batches; n++)
        if (event_projector_back(l->projector, l->sorted + n * l->batch_bytes, l->count, l->values,
                                 l->back, err))
            return -1;
    return 0;
}

static int prepare(struct bench *bench, struct list *l)
{
    struct pool *pool = &bench->pool;
    struct error *err = &bench->err;
    const int64_t total = l->batches * l->count;

    l->options.max_events = l->count;
    l->batch_bytes = event_batch_bytes(backend_info(bench->backend), &l->options, l->count);
    l->host_events = pool_host(pool, total, sizeof *l->host_events, err);
    if (!l->host_events)
        return -1;
    cylinder_events(l->options.scanner, &l->options.tof, total, l->host_events);
    l->events = pool_upload(pool, l->host_events, total, sizeof *l->events, err);
    l->sorted = pool_alloc(pool, l->batches, l->batch_bytes, err);
    l->order = pool_alloc(pool, total, sizeof *l->order, err);
    l->back = pool_alloc(pool, grid_voxels(&l->options.grid), sizeof *l->back, err);
    l->forward = pool_alloc(pool, l->count, sizeof *l->forward, err);
    l->image = random_cylinder(bench, &l->options.grid, DISCOVERY_OBJECT_RADIUS_MM);
    l->values = bench_random(bench, l->count, 2, 0.1f, 1);
    if (pool->failed || !l->image || !l->values)
        return -1;
    return event_projector_create(bench->backend, &l->options, &l->projector, err);
}

/* The first batch's events in its order, on the host; NULL on failure. */
static struct event *sorted_events(struct bench *bench, const struct list *l)
{
    uint32_t *order = pool_host(&bench->pool, l->count, sizeof *order, &bench->err);
    struct event *events = pool_host(&bench->pool, l->count, sizeof *events, &bench->err);

    if (!events ||
        backend_download(bench->backend, order, l->order, l->count, sizeof *order, &bench->err))
        return NULL;
#pragma omp parallel for
    for (int64_t i = 0; i < l->count; i++)
        events[i] = l->host_events[order[i]];
    return events;
}

/* Leaves the first batch's projections in the list. */
static int check_against_rays(struct bench *bench, struct list slabs, const struct event *sorted)
{
    const int64_t voxels = grid_voxels(&slabs.options.grid);
    struct pool pool = {.backend = bench->backend};
    struct error *err = &bench->err;
    struct list rays = slabs;

    slabs.batches = rays.batches = 1;
    rays.options.plain_rays = true;
    rays.projector = NULL;
    rays.events = pool_upload(&pool, sorted, rays.count, sizeof *sorted, err);
    rays.sorted = pool_alloc(
        &pool, event_batch_bytes(backend_info(bench->backend), &rays.options, rays.count), 1, err);
    rays.order = pool_alloc(&pool, rays.count, sizeof *rays.order, err);
    rays.forward = pool_alloc(&pool, rays.count, sizeof *rays.forward, err);
    rays.back = pool_alloc(&pool, voxels, sizeof *rays.back, err);

    const bool failed =
        pool.failed ||
        event_projector_create(bench->backend, &rays.options, &rays.projector, err) ||
        run_sort(&rays, err) || run_forward(&rays, err) || run_back(&rays, err) ||
        run_forward(&slabs, err) || run_back(&slabs, err) ||
        bench_check_arrays(bench, "forward, against rays", rays.count, slabs.forward, rays.forward,
                           1e-4) ||
        bench_check_arrays(bench, "back, against rays", voxels, slabs.back, rays.back, 1e-4);
    event_projector_destroy(rays.projector);
    pool_release(&pool);
    return failed ? -1 : 0;
}

/* The peer, and the lines it traces: on the host and on the device. */
struct rival {
    struct peer *peer;
    float (*host_ends_mm)[3], (*ends_mm)[3]; /* all first ends, then all second ones */
    int16_t *host_bins, *bins;
    float (*crystal_mm)[3];
    float *forward, *back;
};

static int prepare_rival(struct bench *bench, const struct list *l, struct rival *r)
{
    const int crystals = scanner_crystals(l->options.scanner);
    struct pool *pool = &bench->pool;
    struct error *err = &bench->err;

    r->host_ends_mm = pool_host(pool, 2 * l->count, sizeof *r->ends_mm, err);
    r->ends_mm = pool_alloc(pool, 2 * l->count, sizeof *r->ends_mm, err);
    r->host_bins = pool_host(pool, l->count, sizeof *r->bins, err);
    r->bins = pool_alloc(pool, l->count, sizeof *r->bins, err);
    r->crystal_mm = pool_host(pool, crystals, sizeof *r->crystal_mm, err);
    r->forward = pool_alloc(pool, l->count, sizeof *r->forward, err);
    r->back = pool_alloc(pool, grid_voxels(&l->options.grid), sizeof *r->back, err);
    if (pool->failed)
        return -1;
    for (int crystal = 0; crystal < crystals; crystal++)
        scanner_crystal_mm(l->options.scanner, crystal, r->crystal_mm[crystal]);
    return peer_create(bench->backend, bench->peer_path, &r->peer, err);
}

static int give_events(struct bench *bench, const struct list *l, const struct rival *r,
                       const struct event *events)
{
    const struct rays rays = {.count = l->count,
                              .first_mm = r->ends_mm[0],
                              .second_mm = r->ends_mm[l->count],
                              .tof = l->options.tof,
                              .tof_bin = r->bins};

#pragma omp parallel for
    for (int64_t i = 0; i < l->count; i++) {
        for (int k = 0; k < 6; k++)
            r->host_ends_mm[k / 3 * l->count + i][k % 3] =
                r->crystal_mm[events[i].crystal[k / 3]][k % 3];
        r->host_bins[i] = (int16_t)events[i].tof_bin;
    }
    if (backend_upload(bench->backend, r->ends_mm, r->host_ends_mm, 2 * l->count,
                       sizeof *r->ends_mm, &bench->err) ||
        backend_upload(bench->backend, r->bins, r->host_bins, l->count, sizeof *r->bins,
                       &bench->err))
        return -1;
    return peer_set_lines(r->peer, &l->options.grid, &rays, &bench->err);
}

static struct event *morton_events(struct bench *bench, const struct list *l, const struct rival *r)
{
    return morton_sorted_events(bench, &l->options, r->crystal_mm[0], l->host_events, l->count);
}

/* Gives the peer's best forward time plus its best back time, over three orders of the events. On
 * the CPU, where a run takes seconds, it gets only the order that suits caches best. */
static int time_rival(struct bench *bench, const struct list *l, const struct rival *r,
                      const struct event *sorted, double *best_ms)
{
    const char *const names[] = {"in Morton order", "in our order", "as acquired"};
    const struct event *const orders[] = {morton_events(bench, l, r), sorted, l->host_events};
    double forward_ms = INFINITY, back_ms = INFINITY;

    if (!orders[0] || give_events(bench, l, r, sorted))
        return -1;
    peer_forward(r->peer, l->image, r->forward, 64);
    peer_back(r->peer, l->values, r->back, 64);
    /* The two cut the TOF weight off differently. */
    if (bench_check_arrays(bench, "forward, against the peer", l->count, l->forward, r->forward,
                           5e-3) ||
        bench_check_arrays(bench, "back, against the peer", grid_voxels(&l->options.grid), l->back,
                           r->back, 5e-3))
        return -1;
    for (int n = 0; n < (BACKEND_IS_CUDA(bench->backend) ? COUNT_OF(orders) : 1); n++) {
        struct timing forward, back;

        printf("  the peer's events %s:\n", names[n]);
        if (give_events(bench, l, r, orders[n]) ||
            peer_time_forward(bench, r->peer, l->image, r->forward, &forward) ||
            peer_time_back(bench, r->peer, l->values, r->back, &back))
            return -1;
        forward_ms = fmin(forward_ms, forward.median_ms);
        back_ms = fmin(back_ms, back.median_ms);
    }
    *best_ms = forward_ms + back_ms;
    return 0;
}

static int measure(struct bench *bench, struct list l, bool with_peer)
{
    struct rival rival = {0};
    struct timing forward, back;
    double peer_ms = NAN;
    int rc = -1;

    if (prepare(bench, &l) || run_sort(&l, &bench->err))
        goto done;
    printf("  %d x %lld events, %.1f bytes each\n", l.batches, (long long)l.count,
           (double)l.batch_bytes / (double)l.count);

    const struct event *sorted = sorted_events(bench, &l);
    if (!sorted || check_against_rays(bench, l, sorted) ||
        (with_peer &&
         (prepare_rival(bench, &l, &rival) || time_rival(bench, &l, &rival, sorted, &peer_ms))) ||
        bench_time(bench, "sort", run_sort, &l, NULL) ||
        bench_time(bench, "forward", run_forward, &l, &forward) ||
        bench_time(bench, "back", run_back, &l, &back))
        goto done;
    const double ms = (forward.median_ms + back.median_ms) / l.batches;
    printf("  forward + back of a batch: %.3f ms\n", ms);
    if (with_peer)
        printf("  %s: %.1f ms, %.1f times as long\n", peer_name(rival.peer), peer_ms, peer_ms / ms);
    rc = 0;
done:
    peer_destroy(rival.peer);
    event_projector_destroy(l.projector);
    return rc;
}

/* The CPU gets a tenth of the events. */
static struct list list_of(const struct bench *bench, const struct scanner *scanner,
                           struct grid grid, struct tof tof, int64_t events, int batches)
{
    grid_centre(&grid);
    return (struct list){
        .options = {.grid = grid, .scanner = scanner, .tof = tof},
        .batches = batches,
        .count = events / batches / (BACKEND_IS_CUDA(bench->backend) ? 1 : 10),
    };
}

int bench_events(struct bench *bench)
{
    const struct scanner scanner = discovery_scanner();

    return measure(bench, list_of(bench, &scanner, discovery_grid(), discovery_tof(), 40000000, 1),
                   bench->peer_path != NULL);
}

int bench_event_subsets(struct bench *bench)
{
    const struct scanner scanner = discovery_scanner();

    return measure(bench, list_of(bench, &scanner, discovery_grid(), discovery_tof(), 40000000, 34),
                   false);
}

int bench_events_mmr(struct bench *bench)
{
    const struct scanner scanner = {
        .rings = 64, .crystals_per_ring = 504, .radius_mm = 335, .ring_pitch_mm = 4.0625};
    const struct grid grid = {{344, 344, 127}, {2.08626f, 2.08626f, 2.03125f}, {0}};

    if (measure(bench, list_of(bench, &scanner, grid, (struct tof){0}, 10000000, 1), false))
        return -1;
    return measure(bench, list_of(bench, &scanner, grid, (struct tof){0}, 200000, 1), false);
}

int bench_events_quadra(struct bench *bench)
{
    const struct scanner scanner = {
        .rings = 323, .crystals_per_ring = 798, .radius_mm = 417, .ring_pitch_mm = 3.29114};
    const struct grid grid = {{440, 440, 645}, {1.65f, 1.65f, 1.64557f}, {0}};
    const struct tof tof = {33, (float)(143 * TOF_MM_PER_PS),
                            (float)(228 * TOF_MM_PER_PS / FWHM_PER_SIGMA), 3};

    return measure(bench, list_of(bench, &scanner, grid, tof, 20000000, 1), false);
}
