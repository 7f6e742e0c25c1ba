/* The seam between the backends. Only core includes this. */
#pragma once

#include "core/backend.h"

BEGIN_C_DECLS

struct backend_ops {
    int (*describe)(int device, struct backend_info *info, struct error *err);
    int (*open)(struct backend *backend, struct error *err);
    void (*close)(struct backend *backend);
    int (*activate)(struct backend *backend, struct error *err);
    int64_t (*free_bytes)(const struct backend *backend);
    /* These two give zeroed memory, or NULL. */
    void *(*allocate)(size_t bytes);
    void *(*allocate_pinned)(size_t bytes);
    void (*release)(void *device);
    void (*release_pinned)(void *pinned);
    int (*copy)(void *to, const void *from, size_t bytes, struct error *err);
    int (*zero)(void *device, size_t bytes, struct error *err);
    int (*synchronize)(struct error *err);
    int (*prefetch)(struct backend *backend, void *device, const void *pinned, size_t bytes,
                    struct error *err);
    int (*await_prefetch)(struct backend *backend, struct error *err);
};

struct backend {
    const struct backend_ops *ops;
    struct backend_info info;
    int64_t limit_bytes, used_bytes, peak_bytes;
    struct cuda_state *cuda;
};

const struct backend_ops *backend_cpu_ops(void);
const struct backend_ops *backend_cuda_ops(void);
int cuda_device_count(struct error *why_none);

END_C_DECLS
