#include "projectors/slabs/slabs.h"

#include "projectors/slabs/key_sort.h"
#include "projectors/slabs/plan.h"
#include "projectors/slabs/sort_kernels.h"

struct scratch_sizes {
    int64_t event_sums, sort_workspace, tiles, passes, counters; /* in bytes */
};

static struct scratch_sizes scratch_sizes(const struct backend_info *device,
                                          const struct event_projector_options *options)
{
    const struct grid *grid = &options->grid;
    const int64_t chunks =
        slab_plan_capacity(device, grid, &options->tof, options->max_events).chunks;
    struct scratch_sizes sizes = {
        .event_sums = (options->max_events + 1) * (int64_t)sizeof(int64_t),
        .sort_workspace = slab_key_sort_bytes(options->max_events),
    };

    if (device->kind == BACKEND_CUDA) {
        sizes.passes = chunks * (int64_t)sizeof(struct slab_passes);
        sizes.counters = (1 + chunks) * (int64_t)sizeof(uint32_t);
    } else {
        sizes.tiles = slab_layout_of(device, grid, &options->tof, 0).tile_voxels *
                      (int64_t)sizeof(double) * device->processors;
    }
    return sizes;
}

int64_t slabs_bytes(const struct backend_info *device,
                    const struct event_projector_options *options)
{
    const struct scratch_sizes sizes = scratch_sizes(device, options);

    return sizes.event_sums + sizes.sort_workspace + sizes.tiles + sizes.passes + sizes.counters;
}

int slabs_build(const struct event_projector_options *options, float axial_slope,
                const struct accumulator *accumulator, struct pool *pool, struct slabs *slabs,
                struct error *err)
{
    const struct backend_info *device = backend_info(pool->backend);
    const struct scratch_sizes sizes = scratch_sizes(device, options);

    *slabs = (struct slabs){
        .layout = slab_layout_of(device, &options->grid, &options->tof, axial_slope),
        .accumulator = *accumulator,
        .processors = device->processors,
    };
    slabs->largest_weight =
        (float)joseph_longest_step_mm(&options->grid) * slabs->layout.weight.peak;
    slabs->event_sums = pool_alloc(pool, sizes.event_sums, 1, err);
    slabs->sort_workspace = pool_alloc(pool, sizes.sort_workspace, 1, err);
    if (device->kind == BACKEND_CUDA) {
        slabs->cuda_passes = pool_alloc(pool, sizes.passes, 1, err);
        slabs->cuda_next_job = pool_alloc(pool, sizes.counters, 1, err);
        slabs->cuda_jobs_done = slabs->cuda_next_job ? slabs->cuda_next_job + 1 : NULL;
    } else {
        slabs->cpu_tiles = pool_alloc(pool, sizes.tiles, 1, err);
    }
    return pool->failed ? -1 : 0;
}

/* Where the parts of a batch start; its counts come first. */
struct offsets {
    int64_t lines, windows, chunks, jobs, end;
};

static int64_t after(int64_t offset, int64_t count, size_t item_bytes)
{
    return divide_up(offset + count * (int64_t)item_bytes, 256) * 256;
}

static struct offsets offsets_of(const struct backend_info *device, const struct grid *grid,
                                 const struct tof *tof, int64_t count)
{
    const struct slab_capacity capacity = slab_plan_capacity(device, grid, tof, count);
    struct offsets offsets;

    offsets.lines = after(0, 1, sizeof(struct slab_counts));
    offsets.windows = after(offsets.lines, count, sizeof(struct slab_line));
    offsets.chunks = after(offsets.windows, count, sizeof(struct slab_window));
    offsets.jobs = after(offsets.chunks, capacity.chunks, sizeof(struct slab_chunk));
    offsets.end = after(offsets.jobs, capacity.jobs, sizeof(struct slab_job));
    return offsets;
}

int64_t slabs_batch_bytes(const struct backend_info *device, const struct grid *grid,
                          const struct tof *tof, int64_t count)
{
    return offsets_of(device, grid, tof, count).end;
}

struct slab_batch slabs_batch_at(const struct backend_info *device, const struct grid *grid,
                                 const struct tof *tof, int64_t count, const void *bytes)
{
    const struct offsets offsets = offsets_of(device, grid, tof, count);
    char *start = (char *)bytes;

    return (struct slab_batch){count,
                               (void *)start,
                               (void *)(start + offsets.lines),
                               (void *)(start + offsets.windows),
                               (void *)(start + offsets.chunks),
                               (void *)(start + offsets.jobs)};
}

static int download_runs(struct backend *backend, const struct slab_key_sort *sort,
                         struct pool *pool, struct slab_runs *runs, struct error *err)
{
    if (backend_download(backend, &runs->count, sort->run_count, 1, sizeof runs->count, err))
        return -1;
    runs->keys = pool_host(pool, runs->count, sizeof *runs->keys, err);
    runs->lengths = pool_host(pool, runs->count, sizeof *runs->lengths, err);
    if (pool->failed ||
        backend_download(backend, runs->keys, sort->run_keys, runs->count, sizeof(uint64_t), err))
        return -1;
    return backend_download(backend, runs->lengths, sort->run_lengths, runs->count, sizeof(int32_t),
                            err);
}

static int plan_batch(const struct slabs *slabs, const struct event_geometry *geometry,
                      const struct slab_key_sort *sort, const struct slab_batch *batch,
                      struct error *err)
{
    struct backend *backend = slabs->accumulator.backend;
    const struct slab_capacity capacity =
        slab_plan_capacity(backend_info(backend), &geometry->grid, &geometry->tof, batch->events);
    struct pool pool = {0};
    struct slab_runs runs = {0};
    struct slab_counts counts = {0};
    struct slab_batch plan = {.events = batch->events, .counts = &counts};
    int rc = -1;

    plan.chunks = pool_host(&pool, capacity.chunks, sizeof *plan.chunks, err);
    plan.jobs = pool_host(&pool, capacity.jobs, sizeof *plan.jobs, err);
    if (download_runs(backend, sort, &pool, &runs, err))
        goto done;
    slab_plan(backend_info(backend), &slabs->layout, &runs, &plan);
    if (backend_upload(backend, batch->counts, &counts, 1, sizeof counts, err) ||
        backend_upload(backend, batch->chunks, plan.chunks, counts.chunks, sizeof *plan.chunks,
                       err))
        goto done;
    rc = backend_upload(backend, batch->jobs, plan.jobs, counts.jobs, sizeof *plan.jobs, err);
done:
    pool_release(&pool);
    return rc;
}

int slabs_sort(const struct slabs *slabs, const struct event_geometry *geometry,
               const struct event *events, const struct slab_batch *batch, uint32_t *order,
               struct error *err)
{
    struct backend *backend = slabs->accumulator.backend;
    const int64_t count = batch->events;
    /* The sort uses the batch's own memory as scratch space, before the lines are written there. */
    const struct slab_key_sort sort = {
        .count = (int32_t)count,
        .keys = (uint64_t *)slabs->event_sums,
        .spare_keys = (void *)batch->windows,
        .order = order,
        .spare_order = (uint32_t *)(void *)batch->lines + 2 * count,
        .workspace = slabs->sort_workspace,
        .run_count = &batch->counts->jobs,
        .run_keys = (void *)batch->lines,
        .run_lengths = (int32_t *)(void *)batch->lines + 3 * count,
    };
    struct slab_describe_args describe = {*geometry, slabs->layout, events,
                                          order,     sort.keys,     *batch};

    if (slab_describe_run(backend, count, &describe, err))
        return -1;
    if (!BACKEND_IS_CUDA(backend))
        slab_key_sort_cpu(&sort);
    else if (slab_key_sort_cuda(&sort, err))
        return -1;
    describe.keys = NULL;
    if (backend_zero(backend, slabs->event_sums, count, sizeof *slabs->event_sums, err) ||
        plan_batch(slabs, geometry, &sort, batch, err))
        return -1;
    return slab_describe_run(backend, count, &describe, err);
}
