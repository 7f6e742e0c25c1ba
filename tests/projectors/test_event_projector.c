#include "core/random.h"
#include "projectors/event_projector.h"
#include "projectors/rays/ray_projector.h"
#include "tests/support/suite.h"

#include <string.h>

static const struct scanner SHORT = {.shape = SCANNER_CYLINDER,
                                     .rings = 24,
                                     .crystals_per_ring = 192,
                                     .radius_mm = 160,
                                     .ring_pitch_mm = 5};
/* Some of its lines run mostly along z. */
static const struct scanner LONG = {.shape = SCANNER_CYLINDER,
                                    .rings = 700,
                                    .crystals_per_ring = 600,
                                    .radius_mm = 160,
                                    .ring_pitch_mm = 1};
static const struct tof TOF = {.bins = 13, .bin_mm = 19, .sigma_mm = 17, .sigmas = 3};

struct problem {
    struct event_projector_options options;
    int64_t count, voxels;
    struct event *events;
    float *image, *values; /* what is projected; all three are on the host */
};

struct projections {
    float *forward, *back; /* on the host, in the order of the events */
};

static struct problem problem_of(struct fixture *f, const struct scanner *scanner, struct grid grid,
                                 struct tof tof, int64_t count)
{
    struct problem p = {
        {grid, scanner, tof, count, false, {0}}, count, grid_voxels(&grid), 0, 0, 0};
    struct random random = random_stream(7, 0);
    const int around = scanner->crystals_per_ring;

    grid_centre(&p.options.grid);
    p.options.grid.origin_mm[0] += 1.3f;
    p.options.grid.origin_mm[2] -= 0.7f;
    p.events = test_host(f, count, sizeof *p.events);
    for (int64_t i = 0; i < count; i++) {
        const int first = (int)(random_bits(&random) % around);
        const int second =
            (first + around / 3 + (int)(random_bits(&random) % (around / 3))) % around;
        p.events[i].crystal[0] = (int)(random_bits(&random) % scanner->rings) * around + first;
        p.events[i].crystal[1] = (int)(random_bits(&random) % scanner->rings) * around + second;
        p.events[i].tof_bin = (int)(random_bits(&random) % tof_slices(&tof)) - tof.bins / 2;
    }
    p.image = test_random(f, p.voxels, 1, -1, 1);
    p.values = test_random(f, count, 2, -1, 1);
    return p;
}

static struct problem small_problem(struct fixture *f, struct tof tof, int64_t count)
{
    return problem_of(f, &SHORT, (struct grid){{43, 37, 21}, {4.1f, 5.3f, 4.7f}, {0}}, tof, count);
}

/* Between sorting and projecting, the batch moves through the host to another address. */
static struct projections project(struct fixture *f, const struct problem *p)
{
    const int64_t bytes = event_batch_bytes(backend_info(f->backend), &p->options, p->count);
    const struct event *events =
        pool_upload(&f->pool, p->events, p->count, sizeof *events, &f->err);
    void *sorted = pool_alloc(&f->pool, bytes, 1, &f->err), *moving = test_host(f, bytes, 1);
    uint32_t *device_order = pool_alloc(&f->pool, p->count, sizeof *device_order, &f->err);
    uint32_t *order = test_host(f, p->count, sizeof *order);
    float *forward = test_poisoned(f, p->count), *values = test_host(f, p->count, sizeof *values);
    float *back = test_upload(f, test_host(f, p->voxels, sizeof *back), p->voxels);
    struct event_projector *projector = NULL;

    assert_ok(f, event_projector_create(f->backend, &p->options, &projector, &f->err));
    assert_ok(f, event_projector_sort(projector, events, p->count, sorted, device_order, &f->err));
    assert_ok(f,
              backend_download(f->backend, order, device_order, p->count, sizeof *order, &f->err));
    assert_ok(f, backend_download(f->backend, moving, sorted, bytes, 1, &f->err));
    assert_ok(f, backend_zero(f->backend, sorted, bytes, 1, &f->err));
    const void *batch = pool_upload(&f->pool, moving, bytes, 1, &f->err);
    for (int64_t i = 0; i < p->count; i++)
        values[i] = p->values[order[i]];
    /* A projection leaves nothing behind for the next. */
    for (int turn = 0; turn < 2; turn++) {
        assert_ok(f,
                  event_projector_forward(projector, batch, p->count,
                                          test_upload(f, p->image, p->voxels), forward, &f->err));
        if (turn == 0)
            assert_ok(f, event_projector_back(projector, batch, p->count,
                                              test_upload(f, values, p->count), back, &f->err));
    }
    event_projector_destroy(projector);

    const struct projections result = {test_random(f, p->count, 0, NAN, NAN),
                                       test_download(f, back, p->voxels)};
    forward = test_download(f, forward, p->count);
    for (int64_t i = 0; i < p->count; i++)
        result.forward[order[i]] = forward[i];
    return result;
}

static struct projections project_rays(struct fixture *f, struct problem p)
{
    p.options.plain_rays = true;
    return project(f, &p);
}

/* Positions differ by the rounding of a float, which noise images show in full. */
static void assert_close(const struct problem *p, struct projections a, struct projections b)
{
    assert_at_most(test_relative_l2(a.forward, b.forward, p->count), 1e-4);
    assert_at_most(test_relative_l2(a.back, b.back, p->voxels), 1e-4);
}

static void check_against_rays(struct fixture *f, struct problem p)
{
    const struct projections slabs = project(f, &p);
    const double size = sqrt(test_dot(slabs.forward, slabs.forward, p.count) *
                             test_dot(p.values, p.values, p.count));

    assert_close(&p, slabs, project_rays(f, p));
    assert_near(test_dot(slabs.forward, p.values, p.count), test_dot(slabs.back, p.image, p.voxels),
                1e-6 * size);
}

static void slabs_match_rays_and_are_adjoint(void **state)
{
    struct fixture *f = *state;
    const struct tof fine = {.bins = 81, .bin_mm = 2, .sigma_mm = 25, .sigmas = 4};
    const struct tof coarse = {.bins = 11, .bin_mm = 21, .sigma_mm = 14, .sigmas = 3};
    const struct tof wide = {.bins = 5, .bin_mm = 50, .sigma_mm = 9, .sigmas = 3};

    check_against_rays(f, small_problem(f, TOF, 40000));
    check_against_rays(f, small_problem(f, TOF, 100));
    check_against_rays(f, small_problem(f, (struct tof){0}, 8000));
    check_against_rays(f, small_problem(f, fine, 8000));
    check_against_rays(f, small_problem(f, coarse, 8000));
    check_against_rays(f, small_problem(f, wide, 8000));
}

/* Planes too large for one tile, lines along z, lines that end inside, and a single plane. */
static void any_grid_matches_rays(void **state)
{
    struct fixture *f = *state;
    const int64_t count = BACKEND_IS_CUDA(f->backend) ? 1500000 : 4000; /* enough to fill tiles */
    const struct grid large = {{131, 109, 121}, {1.5f, 1.9f, 1.7f}, {0}};
    const struct grid past_the_ring = {{47, 45, 51}, {8.1f, 7.9f, 15}, {0}};
    const struct grid flat = {{50, 41, 1}, {4.1f, 4.3f, 30}, {0}};

    for (int timed = 0; timed < 2; timed++) {
        const struct tof tof = timed ? TOF : (struct tof){0};
        check_against_rays(f, problem_of(f, timed ? &LONG : &SHORT, large, tof, count));
        check_against_rays(f, problem_of(f, &LONG, past_the_ring, tof, 8000));
        check_against_rays(f, problem_of(f, &SHORT, flat, tof, 8000));
    }
}

static void the_oldest_cards_shared_memory_is_enough(void **state)
{
    struct fixture *f = *state;
    const struct grid grid = {{71, 65, 59}, {2.5f, 2.9f, 3.7f}, {0}};
    struct fixture old = {0};

    if (!BACKEND_IS_CUDA(f->backend))
        skip();
    assert_ok(f, backend_create(BACKEND_CUDA, 0, &old.backend, &f->err));
    old.pool.backend = old.backend;
    ((struct backend_info *)backend_info(old.backend))->shared_bytes_per_block = 64 << 10;
    check_against_rays(&old, problem_of(&old, &SHORT, grid, TOF, 200000));
    check_against_rays(&old, problem_of(&old, &SHORT, grid, (struct tof){0}, 200000));
    pool_release(&old.pool);
    backend_destroy(old.backend);
}

static void backends_agree_and_runs_repeat(void **state)
{
    struct fixture *f = *state;
    struct fixture on_cpu = {.backend = f->cpu, .pool = {.backend = f->cpu}};
    const struct problem p = small_problem(f, TOF, 40000);
    const struct projections first = project(f, &p), again = project(f, &p);

    assert_memory_equal(first.forward, again.forward, p.count * sizeof(float));
    assert_memory_equal(first.back, again.back, p.voxels * sizeof(float));
    assert_close(&p, first, project(&on_cpu, &p));
    pool_release(&on_cpu.pool);
}

static void an_event_equals_its_sinogram_bin(void **state)
{
    struct fixture *f = *state;
    const struct problem p = small_problem(f, TOF, 3000);
    float(*ends_mm)[3] = test_host(f, 2 * p.count, sizeof *ends_mm);
    float *bins = test_poisoned(f, p.count * TOF.bins);
    float *expected = test_host(f, p.count, sizeof *expected);

    for (int64_t i = 0; i < 2 * p.count; i++)
        scanner_crystal_mm(&SHORT, p.events[i % p.count].crystal[i / p.count], ends_mm[i]);
    const float *ends = test_upload(f, *ends_mm, 6 * p.count);
    const struct rays rays = {
        .count = p.count, .first_mm = ends, .second_mm = ends + 3 * p.count, .tof = TOF};
    assert_ok(f, rays_forward(f->backend, &p.options.grid, &rays, test_upload(f, p.image, p.voxels),
                              bins, &f->err));
    bins = test_download(f, bins, p.count * TOF.bins);
    for (int64_t i = 0; i < p.count; i++)
        expected[i] = bins[i * TOF.bins + TOF.bins / 2 + p.events[i].tof_bin];
    assert_at_most(test_relative_l2(project(f, &p).forward, expected, p.count), 1e-4);
}

static void repeat_event(struct problem *p, struct event event)
{
    for (int64_t i = 0; i < p->count; i++) {
        p->events[i] = event;
        p->values[i] = 1;
    }
}

static void positive_bins_lie_towards_the_first_crystal(void **state)
{
    struct fixture *f = *state;
    struct problem p = small_problem(f, (struct tof){13, 12, 8, 3}, 1000);
    const int first = 9 * 192 + 13, second = 15 * 192 + 118;
    double ends_mm[2][3], total = 0, moment[3] = {0}, squared_mm = 0;

    repeat_event(&p, (struct event){{first, second}, 3});
    const float *back = project(f, &p).back;
    for (int64_t i = 0; i < p.voxels; i++) {
        int voxel[3];
        grid_voxel(&p.options.grid, i, voxel);
        total += back[i];
        for (int axis = 0; axis < 3; axis++)
            moment[axis] += back[i] * grid_position_mm(&p.options.grid, axis, voxel[axis]);
    }
    for (int end = 0; end < 2; end++) {
        scanner_position_mm(&SHORT, p.events[0].crystal[end] % 192, ends_mm[end]);
        ends_mm[end][2] = scanner_ring_z_mm(&SHORT, p.events[0].crystal[end] / 192);
    }
    for (int axis = 0; axis < 3; axis++)
        squared_mm += pow(ends_mm[0][axis] - ends_mm[1][axis], 2);
    for (int axis = 0; axis < 3; axis++)
        assert_near(moment[axis] / total,
                    (ends_mm[0][axis] + ends_mm[1][axis]) / 2 +
                        3 * 12 * (ends_mm[0][axis] - ends_mm[1][axis]) / sqrt(squared_mm),
                    0.01);
    assert_near(total / p.count, 12, 0.01); /* the weights of a bin integrate to its width */

    repeat_event(&p, (struct event){{second, first}, -3});
    assert_at_most(test_relative_l2(project(f, &p).back, back, p.voxels), 1e-6);
}

static void a_point_source_does_not_overflow(void **state)
{
    struct fixture *f = *state;
    struct problem p = small_problem(f, TOF, 300000), one = small_problem(f, TOF, 1);

    repeat_event(&p, (struct event){{12 * 192, 12 * 192 + 96}, 0});
    repeat_event(&one, p.events[0]);
    one.values[0] = (float)p.count;
    assert_at_most(test_relative_l2(project(f, &p).back, project_rays(f, one).back, p.voxels),
                   1e-4);
}

static void extreme_values_leave_the_others_precise(void **state)
{
    struct fixture *f = *state;
    struct problem p = small_problem(f, TOF, 40000);
    int64_t ordinary = 0;

    for (int64_t i = 0; i < p.count; i++)
        p.values[i] = (1.5f + p.values[i]) * (i % 10000 == 7 ? 1e10f : i % 5 == 0 ? 1e-6f : 1);
    for (int64_t i = 0; i < p.voxels; i++)
        p.image[i] = i == p.voxels / 2 ? 1e10f : 1.5f + p.image[i];
    const struct projections slabs = project(f, &p), rays = project_rays(f, p);
    assert_close(&p, slabs, rays);
    for (int64_t i = 0; i < p.count; i++) {
        if (rays.forward[i] < 100)
            assert_near(slabs.forward[i], rays.forward[i], 1e-4 * (1 + rays.forward[i]));
    }
    for (int64_t i = 0; i < p.voxels; i++) {
        ordinary += rays.back[i] < 1e3;
        if (rays.back[i] < 1e3)
            assert_near(slabs.back[i], rays.back[i], 1e-3 * (1 + rays.back[i]));
    }
    assert_that(ordinary > p.voxels / 2);
}

static void results_follow_the_scale_of_the_data(void **state)
{
    struct fixture *f = *state;
    const struct problem plain = small_problem(f, TOF, 8000);
    const struct projections expected = project(f, &plain);

    for (int exponent = -90; exponent <= 90; exponent += 180) {
        struct problem p = small_problem(f, TOF, 8000);

        for (int64_t i = 0; i < p.count; i++)
            p.values[i] = ldexpf(p.values[i], exponent);
        for (int64_t i = 0; i < p.voxels; i++)
            p.image[i] = ldexpf(p.image[i], exponent);
        const struct projections scaled = project(f, &p);
        for (int64_t i = 0; i < p.count; i++)
            scaled.forward[i] = ldexpf(scaled.forward[i], -exponent);
        for (int64_t i = 0; i < p.voxels; i++)
            scaled.back[i] = ldexpf(scaled.back[i], -exponent);
        assert_close(&p, scaled, expected);
    }
}

static void a_tiny_sigma_gives_finite_results(void **state)
{
    struct fixture *f = *state;
    const struct problem p = small_problem(f, (struct tof){41, 1, 1e-4f, 3}, 8000);
    const struct projections result = project(f, &p);
    int64_t unused = 0;

    for (int64_t i = 0; i < p.count; i++)
        unused += result.forward[i] == 0;
    /* Most bins fall between two planes. */
    assert_that(unused > p.count / 2 && unused < p.count);
    assert_that(isfinite(test_dot(result.forward, result.forward, p.count)));
    assert_that(isfinite(test_dot(result.back, result.back, p.voxels)));
}

static void the_last_crystals_of_a_long_scanner_work(void **state)
{
    struct fixture *f = *state;
    struct problem p =
        problem_of(f, &LONG, (struct grid){{21, 21, 9}, {5, 5, 5}, {0}}, (struct tof){0}, 3);
    const int last = scanner_crystals(&LONG) - 1;

    p.options.grid.origin_mm[2] = 330;
    p.image = test_random(f, p.voxels, 1, 1, 1);
    repeat_event(&p, (struct event){{last, last - 300}, 0});
    /* A diameter, 0.6 degrees from the y axis. */
    assert_near(project(f, &p).forward[2], 105 / cos(2 * M_PI / 600), 1e-3);
}

static void impossible_events_and_empty_batches_give_zeros(void **state)
{
    struct fixture *f = *state;
    const struct event impossible[] = {{{5, 5}, 0},       {{0, 1}, 0},
                                       {{-1, 96}, 0},     {{0, 4608}, 0},
                                       {{2304, 2400}, 7}, {{2304, 2400}, INT32_MIN}};

    for (int count = 0; count <= COUNT_OF(impossible); count += COUNT_OF(impossible)) {
        struct problem p = small_problem(f, TOF, count);

        memcpy(p.events, impossible, count * sizeof *impossible);
        const struct projections result = project(f, &p);
        assert_that(test_dot(result.forward, result.forward, count) == 0);
        assert_that(test_dot(result.back, result.back, p.voxels) == 0);
    }
}

static void memory_is_predicted_and_bad_options_are_refused(void **state)
{
    struct fixture *f = *state;
    struct event_projector_options options = small_problem(f, TOF, 1000).options;
    struct event_projector *projector = NULL;

    backend_limit_memory(f->backend, 100000000);
    const int64_t before = backend_available_bytes(f->backend);
    assert_ok(f, event_projector_create(f->backend, &options, &projector, &f->err));
    assert_int_equal(before - backend_available_bytes(f->backend),
                     event_projector_bytes(backend_info(f->backend), &options));
    event_projector_destroy(projector);
    options.tof.bins = 12;
    assert_refused(f, event_projector_create(f->backend, &options, &projector, &f->err), "odd");
    options.max_events = 1LL << 31;
    assert_refused(f, event_projector_create(f->backend, &options, &projector, &f->err), "at most");
}

BACKEND_SUITE(TEST(slabs_match_rays_and_are_adjoint), TEST(any_grid_matches_rays),
              TEST(the_oldest_cards_shared_memory_is_enough), TEST(backends_agree_and_runs_repeat),
              TEST(an_event_equals_its_sinogram_bin),
              TEST(positive_bins_lie_towards_the_first_crystal),
              TEST(a_point_source_does_not_overflow), TEST(extreme_values_leave_the_others_precise),
              TEST(results_follow_the_scale_of_the_data), TEST(a_tiny_sigma_gives_finite_results),
              TEST(the_last_crystals_of_a_long_scanner_work),
              TEST(impossible_events_and_empty_batches_give_zeros),
              TEST(memory_is_predicted_and_bad_options_are_refused))
