#include "core/backend_private.h"
#include "core/host_limits.h"

#include "core/pool.h"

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

void pool_advise_huge_pages(void *memory, size_t bytes)
{
    enum {
        HUGE_PAGE_BYTES = 2 << 20
    };
    const size_t skip = -(uintptr_t)memory % HUGE_PAGE_BYTES;

    if (memory && bytes >= (size_t)4 * HUGE_PAGE_BYTES)
        madvise((char *)memory + skip, bytes - skip, MADV_HUGEPAGE);
}

static void *cpu_allocate(size_t bytes)
{
    void *memory = calloc(bytes, 1);

    pool_advise_huge_pages(memory, bytes);
    return memory;
}

enum {
    THREAD_PIECE_BYTES = 512 << 10
};

void host_copy(void *to, const void *from, size_t bytes)
{
    if (bytes < (size_t)2 * THREAD_PIECE_BYTES) {
        memcpy(to, from, bytes);
        return;
    }
#pragma omp parallel for
    for (size_t done = 0; done < bytes; done += THREAD_PIECE_BYTES)
        memcpy((char *)to + done, (const char *)from + done,
               (size_t)min_int64(THREAD_PIECE_BYTES, (int64_t)(bytes - done)));
}

static int cpu_copy(void *to, const void *from, size_t bytes, struct error *err)
{
    (void)err;
    host_copy(to, from, bytes);
    return 0;
}

static int cpu_zero(void *device, size_t bytes, struct error *err)
{
    (void)err;
#pragma omp parallel for if (bytes >= (size_t)2 * THREAD_PIECE_BYTES)
    for (size_t done = 0; done < bytes; done += THREAD_PIECE_BYTES)
        memset((char *)device + done, 0,
               (size_t)min_int64(THREAD_PIECE_BYTES, (int64_t)(bytes - done)));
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

static int cpu_stage_ready(struct backend *backend, int stage, struct error *err)
{
    (void)stage;
    return cpu_ready(backend, err);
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
        .start_copy = cpu_copy,
        .mark_stage = cpu_stage_ready,
        .await_stage = cpu_stage_ready,
    };
    return &ops;
}
