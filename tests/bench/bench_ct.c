/* The CT backprojectors. On the CPU, each workload keeps its views but has a narrower volume. */
#include "core/random.h"
#include "projectors/ct/cone.h"
#include "projectors/ct/stack.h"
#include "tests/bench/plain_texture.h"
#include "tests/bench/workloads.h"
#include "tests/support/ct_reference.h"

#include <stdio.h>

struct ct_work {
    struct ct_geometry geometry;
    struct ct_view *views;
    struct grid grid;
    float *projections; /* on the host */
    float *device_projections, *volume;
    struct cone_backprojector *cone;
    struct stack *stack;
    struct plain_texture *plain;
};

static int prepare(struct bench *bench, struct ct_work *work, const struct ct_orbit *orbit,
                   double arc_rad)
{
    struct ct_geometry *geometry = &work->geometry;
    const int64_t pixels = ct_view_pixels(geometry);
    const int views = geometry->view_count;

    grid_centre(&work->grid);
    work->views = pool_host(&bench->pool, views, sizeof *work->views, &bench->err);
    work->projections = pool_host(&bench->pool, views * pixels, sizeof(float), &bench->err);
    work->volume = pool_alloc(&bench->pool, grid_voxels(&work->grid), sizeof(float), &bench->err);
    if (bench->pool.failed)
        return -1;
    geometry->views = work->views;
#pragma omp parallel for
    for (int view = 0; view < views; view++) {
        struct random random = random_stream(1, (uint64_t)view);
        work->views[view] = ct_orbit_view(geometry, orbit, arc_rad * view / views);
        for (int64_t i = 0; i < pixels; i++)
            work->projections[view * pixels + i] = (float)(2 * random_uniform(&random) - 1);
    }
    return 0;
}

/* Compares random voxels with the reference. */
static int check_volume(struct bench *bench, const struct ct_work *work, double tolerance)
{
    struct random random = random_stream(2, 0);
    double difference = 0, norm = 0;

    for (int n = 0; n < 500; n++) {
        const int64_t index = (int64_t)(random_bits(&random) >> 1) % grid_voxels(&work->grid);
        int at[3];
        float value = NAN;

        grid_voxel(&work->grid, index, at);
        const double expected = ct_reference_voxel(&work->geometry, work->projections, &work->grid,
                                                   at[0], at[1], at[2]);
        if (backend_download(bench->backend, &value, work->volume + index, 1, sizeof value,
                             &bench->err))
            return -1;
        difference += pow(value - expected, 2);
        norm += expected * expected;
    }
    return bench_check(bench, "against double precision", sqrt(difference / norm), tolerance);
}

static int check_and_time(struct bench *bench, struct ct_work *work, const char *label,
                          int (*step)(void *context, struct error *err), double tolerance)
{
    const int64_t voxels = grid_voxels(&work->grid);
    struct timing timing;

    if (backend_zero(bench->backend, work->volume, voxels, sizeof(float), &bench->err) ||
        step(work, &bench->err) || check_volume(bench, work, tolerance) ||
        bench_time(bench, label, step, work, &timing))
        return -1;
    printf("    %.1f billion updates a second from %d views\n",
           1e-6 * (double)voxels * work->geometry.view_count / timing.median_ms,
           work->geometry.view_count);
    return 0;
}

static int cone_step(void *context, struct error *err)
{
    const struct ct_work *work = context;

    return cone_backproject(work->cone, (struct ct_range){0, work->geometry.view_count},
                            work->device_projections, (struct ct_range){0, work->grid.size[0]},
                            work->volume, err);
}

static int time_cone(struct bench *bench, struct ct_work *work, const char *label)
{
    if (cone_backprojector_create(bench->backend, &work->geometry, &work->grid, 1, &work->cone,
                                  &bench->err))
        return -1;
    const int status = check_and_time(bench, work, label, cone_step, 2e-4);
    cone_backprojector_destroy(work->cone);
    return status;
}

/* At the axis a voxel is seen as large as a pixel, and the fan is 29 degrees wide. */
int bench_cone(struct bench *bench)
{
    const int width = BACKEND_IS_CUDA(bench->backend) ? 512 : 32;
    const struct ct_orbit orbit = {{0.75, 0.75}, 255.5, 255.5, 500, 750};
    struct ct_work work = {
        .geometry = {CT_BEAM_CONE, 512, 512, 496, NULL},
        .grid = {.size = {width, width, 512}, .voxel_mm = {0.5f, 0.5f, 0.5f}},
    };

    if (prepare(bench, &work, &orbit, 2 * M_PI))
        return -1;
    work.device_projections = pool_upload(&bench->pool, work.projections,
                                          work.geometry.view_count * ct_view_pixels(&work.geometry),
                                          sizeof(float), &bench->err);
    if (!work.device_projections || time_cone(bench, &work, "circular orbit"))
        return -1;
    for (int view = 0; view < work.geometry.view_count; view++)
        ct_reference_roll(&work.views[view], M_PI / 180);
    return time_cone(bench, &work, "detector turned by 1 degree");
}

static int stack_step(void *context, struct error *err)
{
    const struct ct_work *work = context;

    return stack_backproject(work->stack, work->volume, err);
}

static int time_stack(struct bench *bench, struct ct_work *work, enum stack_precision precision,
                      const char *label, double tolerance)
{
    if (stack_create(bench->backend, &work->geometry, &work->grid, precision, work->projections,
                     &work->stack, &bench->err))
        return -1;
    const int status = check_and_time(bench, work, label, stack_step, tolerance);
    stack_destroy(work->stack);
    return status;
}

static int plain_step(void *context, struct error *err)
{
    const struct ct_work *work = context;

    return PETRECON_WITH_CUDA ? plain_texture_backproject(work->plain, work->volume, err) : -1;
}

int bench_stack(struct bench *bench)
{
    const int width = BACKEND_IS_CUDA(bench->backend) ? 2048 : 128;
    const struct ct_orbit orbit = {.pixel_mm = {1, 1}, .axis_column = 1023.5, .central_row = 31.5};
    struct ct_work work = {
        .geometry = {CT_BEAM_PARALLEL, 2048, 64, 2048, NULL},
        .grid = {.size = {width, width, 64}, .voxel_mm = {1, 1, 1}},
    };

    if (prepare(bench, &work, &orbit, M_PI) ||
        time_stack(bench, &work, STACK_SINGLE, "single", 5e-4))
        return -1;
    if (!BACKEND_IS_CUDA(bench->backend))
        return 0;
    if (time_stack(bench, &work, STACK_HALF, "half", 2e-3) ||
        time_stack(bench, &work, STACK_UINT8, "uint8", 2e-2) ||
        plain_texture_create(&work.geometry, &work.grid, work.projections, &work.plain,
                             &bench->err))
        return -1;
    const int status = check_and_time(bench, &work, "plain texture kernel", plain_step, 5e-3);
    plain_texture_destroy(work.plain);
    return status;
}
