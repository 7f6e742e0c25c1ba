#include "core/backend_private.h"

#include <stdlib.h>

int backend_cuda_device_count(struct error *why_none)
{
    if (PETRECON_WITH_CUDA)
        return cuda_device_count(why_none);
    error_failure(why_none, "this petrecon was built without CUDA; install the CUDA Toolkit and "
                            "build it again");
    return 0;
}

static const struct backend_ops *find_ops(enum backend_kind kind, int device, struct error *err)
{
    if (kind == BACKEND_CPU)
        return backend_cpu_ops();

    const int count = backend_cuda_device_count(err);
    if (PETRECON_WITH_CUDA && device >= 0 && device < count)
        return backend_cuda_ops();
    if (count > 0)
        error_input(err, "there is no CUDA device %d; the visible ones are 0 to %d", device,
                    count - 1);
    return NULL;
}

int backend_describe(enum backend_kind kind, int device, struct backend_info *info,
                     struct error *err)
{
    const struct backend_ops *ops = find_ops(kind, device, err);

    return ops ? ops->describe(device, info, err) : -1;
}

int backend_create(enum backend_kind kind, int device, struct backend **out, struct error *err)
{
    const struct backend_ops *ops = find_ops(kind, device, err);
    if (!ops)
        return -1;

    struct backend *backend = calloc(1, sizeof *backend);
    if (!backend)
        return error_failure(err, "out of memory");
    backend->ops = ops;
    if (ops->describe(device, &backend->info, err) || ops->open(backend, err)) {
        backend_destroy(backend);
        return -1;
    }
    *out = backend;
    return 0;
}

void backend_destroy(struct backend *backend)
{
    if (!backend)
        return;
    blocks_drop_spare(backend);
    if (backend->stages)
        backend->ops->release_pinned(backend->stages);
    backend->ops->close(backend);
    free(backend);
}

int backend_activate(struct backend *backend, struct error *err)
{
    return backend->ops->activate(backend, err);
}

const struct backend_info *backend_info(const struct backend *backend)
{
    return &backend->info;
}

void backend_limit_memory(struct backend *backend, int64_t limit_bytes)
{
    if (limit_bytes != backend->limit_bytes)
        blocks_drop_spare(backend);
    backend->limit_bytes = limit_bytes;
}

int64_t backend_available_bytes(const struct backend *backend)
{
    const int64_t free_bytes =
        backend->ops->free_bytes(backend) +
        (backend->info.kind == BACKEND_CUDA ? backend->spare[BLOCK_DEVICE].bytes : 0);

    if (backend->limit_bytes == 0)
        return free_bytes;
    return min_int64(free_bytes, max_int64(0, backend->limit_bytes - backend->used_bytes));
}

int64_t backend_peak_bytes(const struct backend *backend)
{
    return backend->peak_bytes;
}

int backend_copy(struct backend *backend, void *to, const void *from, int64_t count,
                 size_t item_bytes, struct error *err)
{
    return count > 0 ? backend->ops->copy(to, from, (size_t)count * item_bytes, err) : 0;
}

static int allocate_stages(struct backend *backend, struct error *err)
{
    if (!backend->stages)
        backend->stages = backend->ops->allocate_pinned(2 * (size_t)BACKEND_STAGE_BYTES);
    return backend->stages ? 0 : error_failure(err, "out of host memory for transfers");
}

int backend_keep_memory(struct backend *backend, struct error *err)
{
    backend->keeps_memory = true;
    return allocate_stages(backend, err);
}

static char *stage_memory(const struct backend *backend, int stage)
{
    return backend->stages + stage * (size_t)BACKEND_STAGE_BYTES;
}

void *backend_stage(struct backend *backend, struct error *err)
{
    if (allocate_stages(backend, err) || backend->ops->mark_stage(backend, backend->stage, err))
        return NULL;
    backend->stage = 1 - backend->stage;
    return backend->ops->await_stage(backend, backend->stage, err)
               ? NULL
               : stage_memory(backend, backend->stage);
}

int backend_upload_made(struct backend *backend, void *device, int64_t first, int64_t count,
                        size_t item_bytes, items_maker *make, const void *context,
                        struct error *err)
{
    const int64_t step = BACKEND_STAGE_BYTES / (int64_t)item_bytes;

    for (int64_t done = 0; done < count; done += step) {
        const int64_t some = min_int64(step, count - done);
        char *target = (char *)device + done * (int64_t)item_bytes;
        void *host = backend->info.kind == BACKEND_CPU ? target : backend_stage(backend, err);

        if (!host)
            return -1;
        make(context, first + done, some, host);
        if (host != target &&
            backend->ops->start_copy(target, host, (size_t)some * item_bytes, err))
            return -1;
    }
    return 0;
}

/* CUDA copies ordinary memory through a stage of its own, but with one thread. Ours are slow to
 * allocate, so they serve only a backend that has them anyway. */
static bool goes_by_stages(const struct backend *backend, int64_t bytes)
{
    return backend->info.kind == BACKEND_CUDA && backend->stages &&
           bytes >= BACKEND_STAGE_BYTES / 4;
}

static void copy_bytes(const void *source, int64_t first, int64_t count, void *host)
{
    host_copy(host, (const char *)source + first, (size_t)count);
}

int backend_upload(struct backend *backend, void *device, const void *host, int64_t count,
                   size_t item_bytes, struct error *err)
{
    const int64_t bytes = count * (int64_t)item_bytes;

    return goes_by_stages(backend, bytes)
               ? backend_upload_made(backend, device, 0, bytes, 1, copy_bytes, host, err)
               : backend_copy(backend, device, host, count, item_bytes, err);
}

int backend_download(struct backend *backend, void *host, const void *device, int64_t count,
                     size_t item_bytes, struct error *err)
{
    const int64_t bytes = count * (int64_t)item_bytes, step = BACKEND_STAGE_BYTES;

    if (!goes_by_stages(backend, bytes))
        return backend_copy(backend, host, device, count, item_bytes, err);
    /* Each turn sends for one piece, and then takes the one before it from the other stage. */
    for (int64_t next = 0; next < bytes + step; next += step) {
        void *stage = backend_stage(backend, err);
        const int other = 1 - backend->stage;

        if (!stage ||
            (next < bytes && backend->ops->start_copy(stage, (const char *)device + next,
                                                      (size_t)min_int64(step, bytes - next), err)))
            return -1;
        if (next == 0)
            continue;
        if (backend->ops->await_stage(backend, other, err))
            return -1;
        host_copy((char *)host + next - step, stage_memory(backend, other),
                  (size_t)min_int64(step, bytes - (next - step)));
    }
    return 0;
}

int backend_zero(struct backend *backend, void *device, int64_t count, size_t item_bytes,
                 struct error *err)
{
    return count > 0 ? backend->ops->zero(device, (size_t)count * item_bytes, err) : 0;
}

int backend_synchronize(struct backend *backend, struct error *err)
{
    return backend->ops->synchronize(err);
}

int backend_prefetch(struct backend *backend, void *device, const void *pinned, int64_t bytes,
                     struct error *err)
{
    return backend->ops->prefetch(backend, device, pinned, (size_t)bytes, err);
}

int backend_await_prefetch(struct backend *backend, struct error *err)
{
    return backend->ops->await_prefetch(backend, err);
}
