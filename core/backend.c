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
    if (backend)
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
    backend->limit_bytes = limit_bytes;
}

int64_t backend_available_bytes(const struct backend *backend)
{
    const int64_t free_bytes = backend->ops->free_bytes(backend);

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

int backend_upload(struct backend *backend, void *device, const void *host, int64_t count,
                   size_t item_bytes, struct error *err)
{
    return backend_copy(backend, device, host, count, item_bytes, err);
}

int backend_download(struct backend *backend, void *host, const void *device, int64_t count,
                     size_t item_bytes, struct error *err)
{
    return backend_copy(backend, host, device, count, item_bytes, err);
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
