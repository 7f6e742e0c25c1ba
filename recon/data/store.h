/* Blocks of data that are written once and then read many times, mostly in order. As many as a
 * budget allows stay on the device. The rest wait on the host, and each is copied over while the
 * kernels work on the one before it. */
#pragma once

#include "core/backend.h"

struct store;

/* Whatever the budget, a store takes room for two of its largest blocks if it has to stream.
 * Blocks are aligned to 256 bytes. */
int store_create(struct backend *backend, const int64_t *block_bytes, int count,
                 int64_t budget_bytes, struct store **out, struct error *err);
void store_destroy(struct store *store);

/* Where a block is kept, on the device or on the host. Until the block is written, kernels and
 * backend_copy may use that memory for anything. */
void *store_home(struct store *store, int block);

/* Fill the device memory that the first returns, then call the second. */
void *store_begin_write(struct store *store, int block);
int store_end_write(struct store *store, int block, struct error *err);

/* Device memory that holds the block until the next call. */
const void *store_read(struct store *store, int block, struct error *err);

static inline int64_t store_aligned(int64_t bytes)
{
    return divide_up(bytes, 256) * 256;
}
