#include "projectors/event_projector.h"

#include "projectors/rays/event_ray_kernels.h"
#include "projectors/slabs/slabs.h"

#include <stdlib.h>

struct event_projector {
    struct pool pool;
    int64_t max_events;
    struct event_geometry geometry;
    struct accumulator accumulator;
    bool uses_slabs;
    struct slabs slabs;
};

/* Slabs index the image with an int, a little beyond its ends too. */
static bool uses_slabs(const struct event_projector_options *options)
{
    const int *size = options->grid.size;

    return !options->plain_rays && max_int(size[0], max_int(size[1], size[2])) <= SLAB_MAX_SIZE &&
           (size[0] + 8LL) * (size[1] + 8) * (size[2] + 8) <= INT32_MAX;
}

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

/* The scanner's length divided by its diameter. */
static float axial_slope(const float (*crystal_mm)[3], int crystals)
{
    float low_mm = INFINITY, high_mm = -INFINITY, radius_mm = 0;

    for (int crystal = 0; crystal < crystals; crystal++) {
        low_mm = fminf(low_mm, crystal_mm[crystal][2]);
        high_mm = fmaxf(high_mm, crystal_mm[crystal][2]);
        radius_mm = fmaxf(radius_mm, hypotf(crystal_mm[crystal][0], crystal_mm[crystal][1]));
    }
    return (high_mm - low_mm) / (2 * radius_mm);
}

static int build(struct event_projector *projector, const struct event_projector_options *options,
                 struct error *err)
{
    const int crystals = scanner_crystals(options->scanner);
    struct pool *pool = &projector->pool;
    float(*crystal_mm)[3] = pool_host(pool, crystals, sizeof *crystal_mm, err);

    if (!crystal_mm)
        return -1;
    for (int crystal = 0; crystal < crystals; crystal++)
        scanner_crystal_mm(options->scanner, crystal, crystal_mm[crystal]);
    projector->geometry = (struct event_geometry){
        .grid = options->grid,
        .crystals = crystals,
        .crystal_mm = pool_upload(pool, crystal_mm, crystals, sizeof *crystal_mm, err),
        .tof = options->tof,
        .to_image = options->poses.to_image,
    };
    if (options->tof.bins > 0)
        projector->geometry.kernel = tof_kernel_of(&options->tof);
    projector->max_events = options->max_events;
    projector->uses_slabs = uses_slabs(options);
    if (accumulator_build(pool, grid_voxels(&options->grid), &projector->accumulator, err))
        return -1;
    if (!projector->uses_slabs)
        return 0;

    const float slope = axial_slope(crystal_mm, crystals), tilt = options->poses.tilt_rad;
    return slabs_build(options, tilt > 0 ? tanf(fminf(atanf(slope) + tilt, 1)) : slope,
                       &projector->accumulator, pool, &projector->slabs, err);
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
    if (build(projector, options, err)) {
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
    return scanner_crystals(options->scanner) * (int64_t)sizeof(float[3]) +
           accumulator_bytes(grid_voxels(&options->grid)) +
           (uses_slabs(options) ? slabs_bytes(device, options) : 0);
}

int64_t event_batch_bytes(const struct backend_info *device,
                          const struct event_projector_options *options, int64_t count)
{
    if (uses_slabs(options))
        return slabs_batch_bytes(device, &options->grid, &options->tof, count);
    return divide_up(count * (int64_t)sizeof(struct event), 256) * 256;
}

static int check_count(const struct event_projector *projector, int64_t count, struct error *err)
{
    if (count < 0 || count > projector->max_events)
        return error_failure(err, "a batch of %lld events was given to a projector made for %lld",
                             (long long)count, (long long)projector->max_events);
    return 0;
}

static struct slab_capacity slab_capacity_of(const struct event_projector *projector, int64_t count)
{
    return slab_plan_capacity(backend_info(projector->pool.backend), &projector->geometry.grid,
                              &projector->geometry.tof, count);
}

static struct slab_batch slab_batch_at(const struct event_projector *projector, const void *batch,
                                       int64_t count)
{
    return slabs_batch_at(backend_info(projector->pool.backend), &projector->geometry.grid,
                          &projector->geometry.tof, count, batch);
}

int event_projector_sort(struct event_projector *projector, const struct event *events,
                         int64_t count, void *batch, uint32_t *order, struct error *err)
{
    if (count == 0)
        return 0;
    if (check_count(projector, count, err))
        return -1;
    if (!projector->uses_slabs)
        return event_copy_run(projector->pool.backend, count,
                              &(struct event_copy_args){events, batch, order}, err);

    const struct slab_batch sorted = slab_batch_at(projector, batch, count);
    return slabs_sort(&projector->slabs, &projector->geometry, events, &sorted, order, err);
}

int event_projector_forward(struct event_projector *projector, const void *batch, int64_t count,
                            const float *image, float *values, struct error *err)
{
    struct backend *backend = projector->pool.backend;

    if (count == 0)
        return 0;
    if (check_count(projector, count, err))
        return -1;
    if (!projector->uses_slabs) {
        const struct event_ray_forward_args args = {projector->geometry, batch, image, values};
        return event_ray_forward_run(backend, count, &args, err);
    }

    const struct slab_batch sorted = slab_batch_at(projector, batch, count);
    if (BACKEND_IS_CUDA(backend))
        return slabs_forward_cuda(&projector->slabs, &sorted, slab_capacity_of(projector, count),
                                  image, values, err);
    slabs_forward_cpu(&projector->slabs, &sorted, image, values);
    return 0;
}

static int accumulate(struct event_projector *projector, const void *batch, int64_t count,
                      const float *values, struct error *err)
{
    struct backend *backend = projector->pool.backend;

    if (!projector->uses_slabs) {
        const struct event_ray_back_args args = {projector->geometry, batch, values,
                                                 projector->accumulator};
        return event_ray_back_run(backend, count, &args, err);
    }

    const struct slab_batch sorted = slab_batch_at(projector, batch, count);
    if (BACKEND_IS_CUDA(backend))
        return slabs_back_cuda(&projector->slabs, &sorted, slab_capacity_of(projector, count),
                               values, err);
    slabs_back_cpu(&projector->slabs, &sorted, values);
    return 0;
}

int event_projector_back(struct event_projector *projector, const void *batch, int64_t count,
                         const float *values, float *image, struct error *err)
{
    const struct accumulator *accumulator = &projector->accumulator;

    if (count == 0)
        return 0;
    if (check_count(projector, count, err) ||
        accumulator_begin(accumulator, values, count,
                          joseph_longest_step_mm(&projector->geometry.grid), err) ||
        accumulate(projector, batch, count, values, err))
        return -1;
    return accumulator_finish(accumulator, image, err);
}
