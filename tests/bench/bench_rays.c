#include "tests/bench/workloads.h"

#include "core/vector.h"
#include "projectors/geometry/sinogram_lines.h"
#include "tests/bench/cylinder_events.h"
#include "tests/bench/discovery.h"
#include "tests/bench/morton_events.h"
#include "tests/bench/peer_timing.h"

#include <stdio.h>
#include <string.h>

struct trial {
    struct bench *bench;
    struct peer *peer; /* or NULL */
    struct grid grid;
    struct accumulator accumulator;
    const float *image;
    float *back, *peer_back;

    struct rays rays;
    float *values, *peer_values;
};

static int forward(void *context, struct error *err)
{
    const struct trial *t = context;

    return rays_forward(t->bench->backend, &t->grid, &t->rays, t->image, t->values, err);
}

static int back(void *context, struct error *err)
{
    const struct trial *t = context;

    return rays_back(&t->accumulator, &t->grid, &t->rays, t->values, t->back, err);
}

static int64_t value_count(const struct trial *t)
{
    return t->rays.count * rays_values_per_line(&t->rays);
}

/* Leaves A x in the values, and its back projection. */
static int check_adjoint(struct trial *t)
{
    struct backend *backend = t->bench->backend;
    struct error *err = &t->bench->err;
    const int64_t voxels = grid_voxels(&t->grid);
    double in_data = NAN, in_image = NAN;

    if (backend_zero(backend, t->back, voxels, sizeof(float), err) || forward(t, err) ||
        back(t, err) || vector_dot(backend, value_count(t), t->values, t->values, &in_data, err) ||
        vector_dot(backend, voxels, t->image, t->back, &in_image, err))
        return -1;
    return bench_check(t->bench, "adjoint identity", fabs(in_image / in_data - 1), 1e-5);
}

static int check_against_peer(struct trial *t)
{
    /* The peer's TOF cut-off is not ours. */
    const double tolerance = t->rays.tof.bins ? 3e-3 : 1e-4;

    if (peer_set_lines(t->peer, &t->grid, &t->rays, &t->bench->err))
        return -1;
    peer_forward(t->peer, t->image, t->peer_values, 64);
    return bench_check_arrays(t->bench, "difference from the peer", value_count(t), t->values,
                              t->peer_values, tolerance);
}

static int check_and_time(struct trial *t)
{
    struct bench *bench = t->bench;
    struct timing ours[2], theirs[2];

    if (check_adjoint(t) || (t->peer && check_against_peer(t)) ||
        bench_time(bench, "forward", forward, t, &ours[0]) ||
        bench_time(bench, "back", back, t, &ours[1]))
        return -1;
    if (!t->peer)
        return 0;
    if (peer_time_forward(bench, t->peer, t->image, t->peer_values, &theirs[0]) ||
        peer_time_back(bench, t->peer, t->values, t->peer_back, &theirs[1]))
        return -1;
    printf("  %.2f times the peer's speed forward, %.2f back\n",
           theirs[0].median_ms / ours[0].median_ms, theirs[1].median_ms / ours[1].median_ms);
    return 0;
}

/* `lines` has its arrays on the host. */
static int run_trial(struct trial *t, const char *title, struct rays lines)
{
    struct error *err = &t->bench->err;
    struct pool pool = {.backend = t->bench->backend};

    printf(" %s, %.1f M lines\n", title, 1e-6 * (double)lines.count);
    t->rays = lines;
    t->rays.first_mm = pool_upload(&pool, lines.first_mm, lines.count, sizeof(float[3]), err);
    t->rays.second_mm = pool_upload(&pool, lines.second_mm, lines.count, sizeof(float[3]), err);
    if (lines.tof_bin)
        t->rays.tof_bin = pool_upload(&pool, lines.tof_bin, lines.count, sizeof(int16_t), err);
    t->values = pool_alloc(&pool, value_count(t), sizeof(float), err);
    t->peer_values = pool_alloc(&pool, value_count(t), sizeof(float), err);

    const int status = pool.failed ? -1 : check_and_time(t);
    pool_release(&pool);
    return status;
}

static int subset_lines(struct pool *pool, struct rays *rays, struct error *err)
{
    const struct scanner scanner = discovery_scanner();
    const struct sinogram_binning binning = discovery_binning();
    const struct view_range views = discovery_subset();
    struct sinogram_shape shape;
    struct sinogram_lines lines;

    if (sinogram_shape_from_binning(&scanner, &binning, &shape, err) ||
        sinogram_lines_build(&scanner, &shape, LINES_PHYSICAL, pool, &lines, err))
        return -1;

    const int64_t count = (int64_t)views.count * lines.tangential_bins * lines.planes;
    float(*ends_mm)[3] = pool_host(pool, 2 * count, sizeof *ends_mm, err);
    if (!ends_mm)
        return -1;
    for (int64_t i = 0; i < count; i++) {
        const int chord = (int)(i / lines.planes);
        const int view = views.first + chord / lines.tangential_bins * views.stride;
        const float *xy_mm =
            lines.chord_mm[view * lines.tangential_bins + chord % lines.tangential_bins];
        for (int64_t end = 0; end < 2; end++) {
            ends_mm[end * count + i][0] = xy_mm[2 * end];
            ends_mm[end * count + i][1] = xy_mm[2 * end + 1];
            ends_mm[end * count + i][2] = lines.plane_mm[i % lines.planes][end];
        }
    }
    *rays = (struct rays){.count = count, .first_mm = ends_mm[0], .second_mm = ends_mm[count]};
    return 0;
}

static int run_sinograms(struct trial *t, struct pool *pool)
{
    struct rays lines;

    if (subset_lines(pool, &lines, &t->bench->err) || run_trial(t, "W1", lines))
        return -1;
    lines.tof = discovery_tof();
    return run_trial(t, "W2", lines);
}

static int run_event_order(struct trial *t, const char *title, const float *crystal_mm,
                           const struct event *events, int64_t count)
{
    struct pool host = {0};
    float(*ends_mm)[3] = pool_host(&host, 2 * count, sizeof *ends_mm, &t->bench->err);
    int16_t *bins = pool_host(&host, count, sizeof *bins, &t->bench->err);
    int status = -1;

    if (!host.failed) {
#pragma omp parallel for
        for (int64_t i = 0; i < count; i++) {
            for (int end = 0; end < 2; end++)
                memcpy(ends_mm[end * count + i], crystal_mm + (int64_t)3 * events[i].crystal[end],
                       sizeof *ends_mm);
            bins[i] = (int16_t)events[i].tof_bin;
        }
        const struct rays lines = {.count = count,
                                   .first_mm = ends_mm[0],
                                   .second_mm = ends_mm[count],
                                   .tof = discovery_tof(),
                                   .tof_bin = bins};
        status = run_trial(t, title, lines);
    }
    pool_release(&host);
    return status;
}

static int run_events(struct trial *t, struct pool *pool)
{
    const struct scanner scanner = discovery_scanner();
    const struct event_projector_options options = {.grid = t->grid, .tof = discovery_tof()};
    const int64_t count = BACKEND_IS_CUDA(t->bench->backend) ? 40000000 : 4000000;
    struct error *err = &t->bench->err;
    float(*crystal_mm)[3] = pool_host(pool, scanner_crystals(&scanner), sizeof *crystal_mm, err);
    struct event *events = pool_host(pool, count, sizeof *events, err);

    if (pool->failed)
        return -1;
    for (int crystal = 0; crystal < scanner_crystals(&scanner); crystal++)
        scanner_crystal_mm(&scanner, crystal, crystal_mm[crystal]);
    cylinder_events(&scanner, &options.tof, count, events);

    const struct event *sorted =
        morton_sorted_events(t->bench, &options, crystal_mm[0], events, count);
    if (!sorted || run_event_order(t, "W3 as acquired", crystal_mm[0], events, count))
        return -1;
    return run_event_order(t, "W3 in Morton order", crystal_mm[0], sorted, count);
}

int bench_rays(struct bench *bench)
{
    struct trial t = {.bench = bench, .grid = discovery_grid()};
    const int64_t voxels = grid_voxels(&t.grid);
    struct pool host = {0};

    t.image = random_cylinder(bench, &t.grid, DISCOVERY_OBJECT_RADIUS_MM);
    t.back = pool_alloc(&bench->pool, voxels, sizeof(float), &bench->err);
    t.peer_back = pool_alloc(&bench->pool, voxels, sizeof(float), &bench->err);
    if (!t.image || accumulator_build(&bench->pool, voxels, &t.accumulator, &bench->err) ||
        (bench->peer_path && peer_create(bench->backend, bench->peer_path, &t.peer, &bench->err)))
        return -1;

    const bool failed = run_sinograms(&t, &host) || run_events(&t, &host);
    pool_release(&host);
    peer_destroy(t.peer);
    return failed ? -1 : 0;
}
