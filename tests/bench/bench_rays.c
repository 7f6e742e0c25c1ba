#include "tests/bench/workloads.h"

#include "core/random.h"
#include "core/vector.h"
#include "projectors/sinogram_lines.h"
#include "tests/bench/discovery.h"
#include "tests/bench/peer_timing.h"

#include <stdio.h>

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

/* An emission in a uniform elliptical cylinder of 350 x 250 x 194 mm, in any direction that meets
 * the detector's cylinder at both ends. */
static void draw_event(int64_t index, float first_mm[3], float second_mm[3], int16_t *bin)
{
    const double radius_mm = discovery_scanner().radius_mm, half_length_mm = 97;
    const struct tof tof = discovery_tof();
    const int last_bin = tof.bins / 2;
    struct random random = random_stream(3, index);
    double from_middle_mm = 0;

    do {
        const double radius = sqrt(random_uniform(&random));
        const double angle = 2 * M_PI * random_uniform(&random);
        const double heading = 2 * M_PI * random_uniform(&random);
        const double point_mm[3] = {175 * radius * cos(angle), 125 * radius * sin(angle),
                                    half_length_mm * (2 * random_uniform(&random) - 1)};
        const double along[3] = {cos(heading), sin(heading),
                                 0.56 * (random_uniform(&random) - 0.5)};
        const double ahead_mm = point_mm[0] * along[0] + point_mm[1] * along[1];
        const double aside_mm = point_mm[0] * along[1] - point_mm[1] * along[0];
        const double half_chord_mm = sqrt(radius_mm * radius_mm - aside_mm * aside_mm);

        for (int k = 0; k < 3; k++) {
            first_mm[k] = (float)(point_mm[k] + (half_chord_mm - ahead_mm) * along[k]);
            second_mm[k] = (float)(point_mm[k] - (half_chord_mm + ahead_mm) * along[k]);
        }
        from_middle_mm = ahead_mm * sqrt(1 + along[2] * along[2]);
    } while (fmaxf(fabsf(first_mm[2]), fabsf(second_mm[2])) > half_length_mm);

    const double measured_mm = from_middle_mm + tof.sigma_mm * random_normal(&random);
    *bin = (int16_t)max_int(-last_bin, min_int(last_bin, (int)lrint(measured_mm / tof.bin_mm)));
}

/* Morton order of the TOF centre's cell of two voxels, after the dominant axis. */
static uint32_t locality_key(const struct trial *t, const struct rays *events, int64_t i)
{
    const float *a = events->first_mm + 3 * i, *b = events->second_mm + 3 * i;
    const float length_mm = hypotf(hypotf(a[0] - b[0], a[1] - b[1]), a[2] - b[2]);
    const float towards_first = 0.5f + (float)events->tof_bin[i] * events->tof.bin_mm / length_mm;
    uint32_t key = (uint32_t)(fabsf(a[1] - b[1]) >= fabsf(a[0] - b[0])) << 21;

    for (int k = 0; k < 3; k++) {
        const float centre_mm = b[k] + towards_first * (a[k] - b[k]);
        const float cell = (centre_mm - t->grid.origin_mm[k]) / (2 * t->grid.voxel_mm[k]);
        const uint32_t index = (uint32_t)fminf(fmaxf(cell, 0), 127);
        for (int bit = 0; bit < 7; bit++)
            key |= (index >> bit & 1) << (3 * bit + 2 - k);
    }
    return key;
}

static int sort_events(const struct trial *t, struct pool *pool, struct rays *events)
{
    enum {
        KEYS = 1 << 22
    };
    struct error *err = &t->bench->err;
    const int64_t count = events->count;
    uint32_t *place = pool_host(pool, count, sizeof *place, err);
    uint32_t *next = pool_host(pool, KEYS + 1, sizeof *next, err);
    float *ends_mm = pool_host(pool, 2 * count, sizeof(float[3]), err);
    int16_t *bins = pool_host(pool, count, sizeof *bins, err);

    if (pool->failed)
        return -1;
#pragma omp parallel for
    for (int64_t i = 0; i < count; i++)
        place[i] = locality_key(t, events, i);
    for (int64_t i = 0; i < count; i++)
        next[place[i] + 1]++;
    for (int key = 0; key < KEYS; key++)
        next[key + 1] += next[key];
    for (int64_t i = 0; i < count; i++)
        place[i] = next[place[i]]++;
#pragma omp parallel for
    for (int64_t i = 0; i < count; i++) {
        const int64_t to = place[i];
        for (int k = 0; k < 3; k++) {
            ends_mm[3 * to + k] = events->first_mm[3 * i + k];
            ends_mm[3 * (count + to) + k] = events->second_mm[3 * i + k];
        }
        bins[to] = events->tof_bin[i];
    }
    events->first_mm = ends_mm;
    events->second_mm = ends_mm + 3 * count;
    events->tof_bin = bins;
    return 0;
}

static int run_events(struct trial *t, struct pool *pool)
{
    struct error *err = &t->bench->err;
    const int64_t count = BACKEND_IS_CUDA(t->bench->backend) ? 40000000 : 4000000;
    float(*ends_mm)[3] = pool_host(pool, 2 * count, sizeof *ends_mm, err);
    int16_t *bins = pool_host(pool, count, sizeof *bins, err);

    if (pool->failed)
        return -1;
#pragma omp parallel for
    for (int64_t i = 0; i < count; i++)
        draw_event(i, ends_mm[i], ends_mm[count + i], &bins[i]);

    struct rays events = {.count = count,
                          .first_mm = ends_mm[0],
                          .second_mm = ends_mm[count],
                          .tof = discovery_tof(),
                          .tof_bin = bins};
    if (run_trial(t, "W3 as acquired", events) || sort_events(t, pool, &events))
        return -1;
    return run_trial(t, "W3 sorted by position", events);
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
