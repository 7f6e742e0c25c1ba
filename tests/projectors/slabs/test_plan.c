/* What the CUDA kernels rely on, checked without a card. */
#include "core/random.h"
#include "projectors/slabs/plan.h"
#include "projectors/slabs/sort_kernels.h"
#include "tests/support/suite.h"

#include <stdlib.h>

enum {
    CRYSTALS = 40,
    EVENTS = 60000,
};

struct described {
    uint64_t key;
    struct slab_line line;
    struct slab_window window;
};

static int compare_keys(const void *a, const void *b)
{
    const uint64_t first = ((const struct described *)a)->key;
    const uint64_t second = ((const struct described *)b)->key;

    return (first > second) - (first < second);
}

/* Lines between a few points anywhere, some far more often than others. */
static struct described *sorted_events(struct fixture *f, const struct slab_layout *layout,
                                       const struct grid *grid, const struct tof *tof)
{
    struct event_geometry geometry = {.grid = *grid, .crystals = CRYSTALS, .tof = *tof};
    struct described *events = test_host(f, EVENTS, sizeof *events);
    struct random random = random_stream(5, 0);

    geometry.crystal_mm = (const void *)test_random(f, 3LL * CRYSTALS, 1, -330, 330);
    if (tof->bins > 0)
        geometry.kernel = tof_kernel_of(tof);
    for (int i = 0; i < EVENTS; i++) {
        const struct event event = {{(int)(CRYSTALS * pow(random_uniform(&random), 4)),
                                     (int)(CRYSTALS * pow(random_uniform(&random), 4))},
                                    (int)(random_bits(&random) % 5) - 2};
        slab_describe_event(&geometry, event, &events[i].line, &events[i].window);
        events[i].key = slab_key_pack(slab_key_of(layout, events[i].line, events[i].window));
    }
    qsort(events, EVENTS, sizeof *events, compare_keys);
    return events;
}

static struct slab_runs runs_of(struct fixture *f, const struct described *events)
{
    struct slab_runs runs = {0, test_host(f, EVENTS, sizeof *runs.keys),
                             test_host(f, EVENTS, sizeof *runs.lengths)};

    for (int i = 0; i < EVENTS; i++) {
        runs.count += i == 0 || (events[i].key ^ events[i - 1].key) >> SLAB_KEY_PLACE_BITS != 0;
        runs.keys[runs.count - 1] = events[i].key;
        runs.lengths[runs.count - 1]++;
    }
    return runs;
}

/* Returns how many of the event's samples the job takes. */
static int check_visit(const struct slab_axis *axis, struct slab_job job, struct described event)
{
    const int first = max_int(slab_first(event.window), job.first_plane);
    const int last = min_int(slab_last(event.window), job.first_plane + SLAB_PLANES - 1);

    assert_int_equal(slab_dominant(event.window), job.axis);
    assert_that(slab_first(event.window) < job.first_plane + SLAB_PLANES);
    for (int plane = first; plane <= last; plane++) {
        const float position[2] = {event.line.u_at_zero + (float)plane * event.line.u_slope,
                                   event.line.v_at_zero + (float)plane * event.line.v_slope};
        for (int side = 0; side < 2; side++) {
            const float within = position[side] - (float)job.origin[side];
            assert_that(within > 0.5f && within < (float)axis->across[side].tile - 1.5f);
        }
    }
    return max_int(0, last - first + 1);
}

static void check_plan(struct fixture *f, int64_t shared_bytes, struct grid grid, struct tof tof)
{
    const struct backend_info card = {
        .kind = BACKEND_CUDA, .processors = 40, .shared_bytes_per_block = shared_bytes};
    const struct slab_layout layout = slab_layout_of(&card, &grid, &tof, 0.4f);
    const struct slab_capacity capacity = slab_plan_capacity(&card, &grid, &tof, EVENTS);
    const struct described *events = sorted_events(f, &layout, &grid, &tof);
    const struct slab_runs runs = runs_of(f, events);
    struct slab_counts counts;
    const struct slab_batch plan = {.events = EVENTS,
                                    .counts = &counts,
                                    .chunks = test_host(f, capacity.chunks, sizeof *plan.chunks),
                                    .jobs = test_host(f, capacity.jobs, sizeof *plan.jobs)};
    int *samples = test_host(f, EVENTS, sizeof *samples), next = 0, tiled = 0;

    slab_plan(&card, &layout, &runs, &plan);
    assert_that(layout.tile_voxels * (int64_t)sizeof(float) < shared_bytes);
    assert_that(counts.chunks <= capacity.chunks && counts.jobs <= capacity.jobs);
    for (const struct slab_job *job = plan.jobs; job < plan.jobs + counts.jobs; job++)
        for (int i = job->first; i < job->first + job->count; i++)
            samples[i] += check_visit(&layout.axes[job->axis], *job, events[i]);
    for (const struct slab_chunk *chunk = plan.chunks; chunk < plan.chunks + counts.chunks;
         chunk++) {
        assert_int_equal(chunk->first, next);
        for (; next < chunk->first + chunk->count; next++) {
            const int planes = slab_last(events[next].window) - slab_first(events[next].window) + 1;
            assert_int_equal(samples[next], chunk->jobs > 0 ? planes : 0);
            tiled += chunk->jobs > 0;
        }
    }
    assert_int_equal(next, counts.events);
    assert_that(tiled > 1000);
    for (; next < EVENTS; next++)
        assert_that(slab_first(events[next].window) > slab_last(events[next].window));
}

static void every_sample_lies_in_the_tile_of_one_job(void **state)
{
    struct grid grids[] = {{{215, 211, 71}, {2.78f, 2.6f, 3.1f}, {0}},
                           {{440, 431, 645}, {1.65f, 1.2f, 0.9f}, {0}},
                           {{33, 29, 11}, {15, 17, 40}, {0}}};
    const struct tof tofs[] = {{0}, {29, 25, 24, 3}};

    for (int n = 0; n < COUNT_OF(grids); n++) {
        grid_centre(&grids[n]);
        for (int timed = 0; timed < 2; timed++) {
            check_plan(*state, 64 << 10, grids[n], tofs[timed]);
            check_plan(*state, 227 << 10, grids[n], tofs[timed]);
        }
    }
}

static void real_scanners_get_the_quick_weight(void **state)
{
    /* FWHM and bin width in ps: Discovery MI, Signa, mCT, Vision, Quadra, and GE's finest bins. */
    const double timings[][2] = {{385, 169}, {390, 169}, {550, 312},
                                 {214, 143}, {228, 143}, {385, 13}};

    (void)state;
    for (int n = 0; n < COUNT_OF(timings); n++) {
        const struct tof tof = {33, (float)(timings[n][1] * TOF_MM_PER_PS),
                                (float)(timings[n][0] * TOF_MM_PER_PS / FWHM_PER_SIGMA), 3};
        const struct slab_weight weight = slab_weight_of(&tof);

        assert_int_equal(weight.form, timings[n][0] > 2 * timings[n][1] ? SLAB_WEIGHT_QUADRATIC
                                                                        : SLAB_WEIGHT_CUBIC);
        for (int step = -99; step <= 99; step++) {
            const float distance_mm = weight.kernel.reach_mm * (float)step / 100;
            assert_near(slab_weight_at(weight.form, &weight, distance_mm),
                        tof_weight(&weight.kernel, distance_mm), 4e-5 * weight.peak);
        }
    }
}

SUITE(TEST(every_sample_lies_in_the_tile_of_one_job), TEST(real_scanners_get_the_quick_weight))
