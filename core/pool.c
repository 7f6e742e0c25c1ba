#include "core/pool.h"

#include "core/backend_private.h"

#include <stdlib.h>
#include <string.h>

struct pool_entry {
    struct pool_entry *next;
    struct backend *backend; /* NULL for pool_host */
    enum block_kind kind;
    struct block block;
    int64_t bytes;
};

static void *fail(struct pool *pool)
{
    pool->failed = true;
    return NULL;
}

/* At least 1, so that an empty array is a valid pointer too; -1 on failure. */
static int64_t checked_bytes(const struct pool *pool, int64_t count, size_t item_bytes,
                             struct error *err)
{
    int64_t bytes = 0;

    if (pool->failed)
        return -1;
    if (count < 0 || __builtin_mul_overflow(count, item_bytes, &bytes))
        return error_failure(err, "an array of %lld items is too large", (long long)count);
    return max_int64(bytes, 1);
}

static void *add_entry(struct pool *pool, struct backend *backend, enum block_kind kind,
                       int64_t bytes)
{
    struct pool_entry *entry = malloc(sizeof *entry);

    if (!entry)
        return fail(pool);
    *entry = (struct pool_entry){pool->entries, backend, kind, {0}, bytes};
    if (backend)
        entry->block = block_take(backend, kind, bytes);
    else
        entry->block.memory = backend_cpu_ops()->allocate((size_t)bytes);
    if (!entry->block.memory) {
        free(entry);
        return fail(pool);
    }
    pool->entries = entry;
    return entry->block.memory;
}

void *pool_alloc(struct pool *pool, int64_t count, size_t item_bytes, struct error *err)
{
    struct backend *backend = pool->backend;
    const int64_t bytes = checked_bytes(pool, count, item_bytes, err);
    if (bytes < 0)
        return fail(pool);

    const bool allowed =
        !backend->limit_bytes || bytes <= backend->limit_bytes - backend->used_bytes;
    void *memory = allowed ? add_entry(pool, backend, BLOCK_DEVICE, bytes) : NULL;
    if (!memory) {
        error_failure(err,
                      "out of memory on %s: %.1f MB more are needed, with %.1f MB in use and "
                      "%.1f MB available%s",
                      backend->info.name, bytes / 1e6, backend->used_bytes / 1e6,
                      backend_available_bytes(backend) / 1e6,
                      allowed ? "" : " under the memory limit");
        return fail(pool);
    }
    return memory;
}

void *pool_upload(struct pool *pool, const void *host, int64_t count, size_t item_bytes,
                  struct error *err)
{
    void *device = pool_alloc(pool, count, item_bytes, err);

    if (!device || backend_upload(pool->backend, device, host, count, item_bytes, err))
        return fail(pool);
    return device;
}

static void *allocate_on_host(struct pool *pool, struct backend *backend, int64_t count,
                              size_t item_bytes, struct error *err)
{
    const int64_t bytes = checked_bytes(pool, count, item_bytes, err);
    if (bytes < 0)
        return fail(pool);

    void *memory = add_entry(pool, backend, BLOCK_PINNED, bytes);
    if (!memory)
        error_failure(err, "out of host memory: %.1f MB more are needed", bytes / 1e6);
    return memory;
}

void *pool_host(struct pool *pool, int64_t count, size_t item_bytes, struct error *err)
{
    return allocate_on_host(pool, NULL, count, item_bytes, err);
}

void *pool_pinned(struct pool *pool, int64_t count, size_t item_bytes, struct error *err)
{
    return allocate_on_host(pool, pool->backend, count, item_bytes, err);
}

void pool_release(struct pool *pool)
{
    while (pool->entries) {
        struct pool_entry *entry = pool->entries;

        pool->entries = entry->next;
        if (entry->backend)
            block_give_back(entry->backend, entry->kind, entry->block, entry->bytes);
        else
            backend_cpu_ops()->release(entry->block.memory);
        free(entry);
    }
    pool->failed = false;
}

void *object_copy(const void *object, size_t bytes, struct error *err)
{
    void *copy = malloc(bytes);

    if (!copy)
        error_failure(err, "out of memory");
    return copy ? memcpy(copy, object, bytes) : NULL;
}

void object_destroy(void *object, struct pool *pool)
{
    if (object)
        pool_release(pool);
    free(object);
}
