#include "recon/data/store.h"

#include "core/pool.h"

struct store {
    int count, resident; /* the first `resident` blocks stay on the device */
    int64_t *offset;     /* count + 1 of them */
    char *device, *host;
    char *slot[2];
    int slot_block[2]; /* what each holds or is being sent, or -1 */
    struct pool pool;
};

static int allocate(struct store *store, const int64_t *block_bytes, int64_t budget_bytes,
                    struct error *err)
{
    struct pool *pool = &store->pool;
    int64_t *offset = store->offset = pool_host(pool, store->count + 1, sizeof *offset, err);
    int64_t largest = 0;

    if (!offset)
        return -1;
    for (int n = 0; n < store->count; n++) {
        offset[n + 1] = offset[n] + store_aligned(block_bytes[n]);
        largest = max_int64(largest, offset[n + 1] - offset[n]);
    }
    store->resident = store->count;
    if (offset[store->count] > max_int64(budget_bytes, 2 * largest)) {
        while (store->resident > 0 && offset[store->resident] + 2 * largest > budget_bytes)
            store->resident--;
        store->host = pool_pinned(pool, offset[store->count] - offset[store->resident], 1, err);
        for (int n = 0; n < 2; n++)
            store->slot[n] = pool_alloc(pool, largest, 1, err);
    }
    store->device = pool_alloc(pool, offset[store->resident], 1, err);
    return pool->failed ? -1 : 0;
}

int store_create(struct backend *backend, const int64_t *block_bytes, int count,
                 int64_t budget_bytes, struct store **out, struct error *err)
{
    struct store *store = OBJECT_CREATE(err, struct store, .count = count, .slot_block = {-1, -1},
                                        .pool.backend = backend);

    if (!store || allocate(store, block_bytes, budget_bytes, err)) {
        store_destroy(store);
        return -1;
    }
    *out = store;
    return 0;
}

void store_destroy(struct store *store)
{
    OBJECT_DESTROY(store);
}

static char *host_block(const struct store *store, int block)
{
    return store->host + (store->offset[block] - store->offset[store->resident]);
}

static int64_t size_of(const struct store *store, int block)
{
    return store->offset[block + 1] - store->offset[block];
}

void *store_home(struct store *store, int block)
{
    return block < store->resident ? store->device + store->offset[block]
                                   : host_block(store, block);
}

void *store_begin_write(struct store *store, int block)
{
    return block < store->resident ? store->device + store->offset[block] : store->slot[0];
}

int store_end_write(struct store *store, int block, struct error *err)
{
    if (block < store->resident)
        return 0;
    return backend_copy(store->pool.backend, host_block(store, block), store->slot[0],
                        size_of(store, block), 1, err);
}

static int send(struct store *store, int block, int slot, struct error *err)
{
    if (store->slot_block[slot] == block)
        return 0;
    store->slot_block[slot] = block;
    return backend_prefetch(store->pool.backend, store->slot[slot], host_block(store, block),
                            size_of(store, block), err);
}

const void *store_read(struct store *store, int block, struct error *err)
{
    if (block < store->resident)
        return store->device + store->offset[block];

    const int slot = store->slot_block[1] == block;
    const int next = block + 1 < store->count ? block + 1 : store->resident;
    if (send(store, block, slot, err) || backend_await_prefetch(store->pool.backend, err) ||
        (next != block && send(store, next, 1 - slot, err)))
        return NULL;
    return store->slot[slot];
}
