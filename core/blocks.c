/* The memory behind pools. Allocating and freeing it makes a device wait, and costs a short frame
 * more than its reconstruction, so a backend may keep released blocks for later requests. */
#include "core/backend_private.h"

#include <stdlib.h>
#include <string.h>

enum {
    MOST_SPARE_PINNED_BYTES = 256 << 20
};

struct spare_block {
    struct spare_block *next;
    struct block block;
};

/* How much may lie unused in the blocks that are taken, and as much again in spare ones. Together
 * they are half of what a memory plan leaves free. */
static int64_t allowance_bytes(const struct backend *backend)
{
    const int64_t memory_bytes = backend->info.memory_bytes;

    return (backend->limit_bytes ? min_int64(backend->limit_bytes, memory_bytes) : memory_bytes) /
           128;
}

static void release(const struct backend *backend, enum block_kind kind, void *memory)
{
    (kind == BLOCK_DEVICE ? backend->ops->release : backend->ops->release_pinned)(memory);
}

static struct block unlink_block(struct spare_blocks *spare, struct spare_block **link)
{
    struct spare_block *entry = *link;
    const struct block block = entry->block;

    *link = entry->next;
    spare->bytes -= block.bytes;
    free(entry);
    return block;
}

/* The newest blocks that fit stay. */
static void trim(struct backend *backend, enum block_kind kind, int64_t most_bytes)
{
    struct spare_blocks *spare = &backend->spare[kind];

    for (struct spare_block **link = &spare->first; *link;)
        if ((*link)->block.bytes <= most_bytes) {
            most_bytes -= (*link)->block.bytes;
            link = &(*link)->next;
        } else {
            release(backend, kind, unlink_block(spare, link).memory);
        }
}

void blocks_drop_spare(struct backend *backend)
{
    for (enum block_kind kind = 0; kind < BLOCK_KINDS; kind++)
        trim(backend, kind, 0);
}

/* Kernels run in order, so only the host has to wait for those that still use a block. */
static int clear(struct backend *backend, enum block_kind kind, void *memory, int64_t bytes)
{
    struct error unused;

    if (kind == BLOCK_DEVICE)
        return backend->ops->zero(memory, (size_t)bytes, &unused);
    if (backend->ops->synchronize(&unused))
        return -1;
    memset(memory, 0, (size_t)bytes);
    return 0;
}

static struct block take_spare(struct backend *backend, enum block_kind kind, int64_t bytes,
                               int64_t most_bytes)
{
    struct spare_blocks *spare = &backend->spare[kind];
    struct spare_block **best = NULL;

    for (struct spare_block **link = &spare->first; *link; link = &(*link)->next)
        if ((*link)->block.bytes >= bytes && (*link)->block.bytes <= most_bytes) {
            best = link;
            most_bytes = (*link)->block.bytes - 1;
        }
    if (!best || clear(backend, kind, (*best)->block.memory, bytes))
        return (struct block){0};
    return unlink_block(spare, best);
}

static struct block allocate(struct backend *backend, enum block_kind kind, int64_t bytes)
{
    void *(*const function)(size_t) =
        kind == BLOCK_DEVICE ? backend->ops->allocate : backend->ops->allocate_pinned;

    return (struct block){function((size_t)bytes), bytes};
}

static struct block take_kept(struct backend *backend, enum block_kind kind, int64_t bytes)
{
    const int64_t allowance = allowance_bytes(backend), used = backend->used_bytes + bytes;
    const int64_t slack =
        min_int64(kind == BLOCK_DEVICE ? max_int64(0, allowance - backend->slack_bytes)
                                       : MOST_SPARE_PINNED_BYTES,
                  bytes);
    struct block block = take_spare(backend, kind, bytes, bytes + slack);

    if (block.memory)
        return block;

    /* The next frame may have a few more events than this one. */
    const int64_t margin = bytes / 16 <= slack / 4 ? bytes / 16 : 0;
    if (kind == BLOCK_DEVICE) {
        const int64_t ceiling = max_int64(backend->peak_bytes, used) + allowance;
        const int64_t limit = backend->limit_bytes - backend->slack_bytes - margin;

        trim(backend, kind, (backend->limit_bytes ? min_int64(ceiling, limit) : ceiling) - used);
    }
    block = allocate(backend, kind, bytes + margin);
    if (block.memory)
        return block;
    blocks_drop_spare(backend);
    return allocate(backend, kind, bytes);
}

struct block block_take(struct backend *backend, enum block_kind kind, int64_t bytes)
{
    const struct block block = backend->keeps_memory && bytes <= backend->info.memory_bytes
                                   ? take_kept(backend, kind, bytes)
                                   : allocate(backend, kind, bytes);

    if (block.memory && kind == BLOCK_DEVICE) {
        backend->used_bytes += bytes;
        backend->slack_bytes += block.bytes - bytes;
        backend->peak_bytes = max_int64(backend->peak_bytes, backend->used_bytes);
    }
    return block;
}

void block_give_back(struct backend *backend, enum block_kind kind, struct block block,
                     int64_t asked_bytes)
{
    struct spare_blocks *spare = &backend->spare[kind];
    /* A prefetch runs beside the kernels, and may still use the block. */
    const bool is_kept =
        backend->keeps_memory && backend->ops->await_prefetch(backend, &(struct error){0}) == 0;
    struct spare_block *entry = is_kept ? malloc(sizeof *entry) : NULL;

    if (kind == BLOCK_DEVICE) {
        backend->used_bytes -= asked_bytes;
        backend->slack_bytes -= block.bytes - asked_bytes;
    }
    if (!entry) {
        release(backend, kind, block.memory);
        return;
    }
    *entry = (struct spare_block){spare->first, block};
    *spare = (struct spare_blocks){entry, spare->bytes + block.bytes};
    if (kind == BLOCK_PINNED)
        trim(backend, kind, MOST_SPARE_PINNED_BYTES);
}
