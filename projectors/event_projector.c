#include "projectors/event_projector.h"

#include "projectors/event_ray_kernels.h"

#include <stdlib.h>

struct event_projector {
    struct pool pool;
    int64_t max_events;
    struct event_geometry geometry;
    struct accumulator accumulator;
};

static int check_options(const struct event_projector_options *options, struct error *err)
{
    const struct tof *tof = &options->tof;

    if (options->max_events < 0 || options->max_events > INT32_MAX)
        return error_input(err, "a batch holds at most %d events, not %lld: use more subsets",
                           INT32_MAX, (long long)options->max_events);
    if (tof->bins != 0 && (tof->bins < 0 || tof->bins % 2 == 0))
        return error_input(err, "list mode needs an odd number of TOF bins, not %d", tof->bins);
    if (tof->bins != 0 && !(tof->bin_mm > 0 && tof->sigma_mm > 0 && tof->sigmas > 0 &&
                            isfinite(tof->bin_mm + tof->sigma_mm + tof->sigmas)))
        return error_input(err, "the TOF bin width, resolution and cut-off must be positive");
    return scanner_check(options->scanner, err);
}

static int build_geometry(const struct event_projector_options *options, struct pool *pool,
                          struct event_geometry *geometry, struct error *err)
{
    const int crystals = scanner_crystals(options->scanner);
    struct pool scratch = {0};
    float(*crystal_mm)[3] = pool_host(&scratch, crystals, sizeof *crystal_mm, err);

    if (!crystal_mm)
        return -1;
    for (int crystal = 0; crystal < crystals; crystal++)
        scanner_crystal_mm(options->scanner, crystal, crystal_mm[crystal]);
    *geometry = (struct event_geometry){
        .grid = options->grid,
        .crystals = crystals,
        .crystal_mm = pool_upload(pool, crystal_mm, crystals, sizeof *crystal_mm, err),
        .tof_bins = options->tof.bins,
    };
    if (options->tof.bins > 0)
        geometry->kernel = tof_kernel_of(&options->tof);
    pool_release(&scratch);
    return pool->failed ? -1 : 0;
}

int event_projector_create(struct backend *backend, const struct event_projector_options *options,
                           struct event_projector **out, struct error *err)
{
    if (check_options(options, err))
        return -1;

    struct event_projector *projector = calloc(1, sizeof *projector);
    if (!projector)
        return error_failure(err, "out of memory");
    projector->pool.backend = backend;
    projector->max_events = options->max_events;
    if (build_geometry(options, &projector->pool, &projector->geometry, err) ||
        accumulator_build(&projector->pool, grid_voxels(&options->grid), &projector->accumulator,
                          err)) {
        event_projector_destroy(projector);
        return -1;
    }
    *out = projector;
    return 0;
}

void event_projector_destroy(struct event_projector *projector)
{
    if (!projector)
        return;
    pool_release(&projector->pool);
    free(projector);
}

int64_t event_projector_bytes(const struct backend_info *device,
                              const struct event_projector_options *options)
{
    (void)device;
    return scanner_crystals(options->scanner) * (int64_t)sizeof(float[3]) +
           accumulator_bytes(grid_voxels(&options->grid));
}

int64_t event_batch_bytes(const struct backend_info *device,
                          const struct event_projector_options *options, int64_t count)
{
    (void)device, (void)options;
    return divide_up(count * (int64_t)sizeof(struct event), 256) * 256;
}

static int check_count(const struct event_projector *projector, int64_t count, struct error *err)
{
    if (count < 0 || count > projector->max_events)
        return error_failure(err, "a batch of %lld events was given to a projector made for %lld",
                             (long long)count, (long long)projector->max_events);
    return 0;
}

int event_projector_sort(struct event_projector *projector, const struct event *events,
                         int64_t count, void *batch, uint32_t *order, struct error *err)
{
    if (check_count(projector, count, err))
        return -1;
    return event_copy_run(projector->pool.backend, count,
                          &(struct event_copy_args){events, batch, order}, err);
}

int event_projector_forward(struct event_projector *projector, const void *batch, int64_t count,
                            const float *image, float *values, struct error *err)
{
    const struct event_ray_forward_args args = {projector->geometry, batch, image, values};

    if (check_count(projector, count, err))
        return -1;
    return event_ray_forward_run(projector->pool.backend, count, &args, err);
}

int event_projector_back(struct event_projector *projector, const void *batch, int64_t count,
                         const float *values, float *image, struct error *err)
{
    const struct accumulator *accumulator = &projector->accumulator;
    const struct event_ray_back_args args = {projector->geometry, batch, values, *accumulator};

    if (check_count(projector, count, err) ||
        accumulator_begin(accumulator, values, count,
                          joseph_longest_step_mm(&projector->geometry.grid), err) ||
        event_ray_back_run(projector->pool.backend, count, &args, err))
        return -1;
    return accumulator_finish(accumulator, image, err);
}
