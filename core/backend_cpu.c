#include "core/backend_private.h"
#include "core/host_limits.h"

#include <omp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

static int cpu_describe(int device, struct backend_info *info, struct error *err)
{
    (void)device, (void)err;
    *info = (struct backend_info){
        .kind = BACKEND_CPU,
        .processors = omp_get_max_threads(),
        .memory_bytes = host_memory_limit_bytes(""),
    };
    snprintf(info->name, sizeof info->name, "CPU, %d thread%s", info->processors,
             info->processors == 1 ? "" : "s");
    return 0;
}

static int cpu_ready(struct backend *backend, struct error *err)
{
    (void)backend, (void)err;
    return 0;
}

static void cpu_close(struct backend *backend)
{
    (void)backend;
}

static int64_t cpu_free_bytes(const struct backend *backend)
{
    return max_int64(0, backend->info.memory_bytes - backend->used_bytes);
}

static void *cpu_allocate(size_t bytes)
{
    enum {
        HUGE_PAGE_BYTES = 2 << 20
    };
    char *memory = calloc(bytes, 1);

    /* Page faults would otherwise take longer than filling a large array. */
    if (memory && bytes >= (size_t)4 * HUGE_PAGE_BYTES) {
        const size_t skip = -(uintptr_t)memory % HUGE_PAGE_BYTES;
        madvise(memory + skip, bytes - skip, MADV_HUGEPAGE);
    }
    return memory;
}

static int cpu_copy(void *to, const void *from, size_t bytes, struct error *err)
{
    (void)err;
    memcpy(to, from, bytes);
    return 0;
}

static int cpu_zero(void *device, size_t bytes, struct error *err)
{
    (void)err;
    memset(device, 0, bytes);
    return 0;
}

static int cpu_synchronize(struct error *err)
{
    (void)err;
    return 0;
}

static int cpu_prefetch(struct backend *backend, void *device, const void *pinned, size_t bytes,
                        struct error *err)
{
    (void)backend;
    return cpu_copy(device, pinned, bytes, err);
}

const struct backend_ops *backend_cpu_ops(void)
{
    static const struct backend_ops ops = {
        .describe = cpu_describe,
        .open = cpu_ready,
        .close = cpu_close,
        .activate = cpu_ready,
        .free_bytes = cpu_free_bytes,
        .allocate = cpu_allocate,
        .allocate_pinned = cpu_allocate,
        .release = free,
        .release_pinned = free,
        .copy = cpu_copy,
        .zero = cpu_zero,
        .synchronize = cpu_synchronize,
        .prefetch = cpu_prefetch,
        .await_prefetch = cpu_ready,
    };
    return &ops;
}
