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
    /* A copy to or from a stage, which the host does not wait for. */
    int (*start_copy)(void *to, const void *from, size_t bytes, struct error *err);
    /* The second waits for the work that was launched before the first. */
    int (*mark_stage)(struct backend *backend, int stage, struct error *err);
    int (*await_stage)(struct backend *backend, int stage, struct error *err);
};

enum block_kind {
    BLOCK_DEVICE,
    BLOCK_PINNED,
    BLOCK_KINDS,
};

/* It may be larger than what was asked for. */
struct block {
    void *memory;
    int64_t bytes;
};

/* Released blocks of one kind, the newest first. */
struct spare_blocks {
    struct spare_block *first;
    int64_t bytes;
};

struct backend {
    const struct backend_ops *ops;
    struct backend_info info;
    int64_t limit_bytes, used_bytes, peak_bytes;
    struct cuda_state *cuda;

    bool keeps_memory;
    struct spare_blocks spare[BLOCK_KINDS];
    int64_t slack_bytes; /* by which the device blocks in use exceed used_bytes */

    char *stages; /* two of them; NULL until they are needed */
    int stage;    /* the one last handed out */
};

/* Zeroed memory, or a block without any. These two keep the count of used bytes. */
struct block block_take(struct backend *backend, enum block_kind kind, int64_t bytes);
void block_give_back(struct backend *backend, enum block_kind kind, struct block block,
                     int64_t asked_bytes);
void blocks_drop_spare(struct backend *backend);

/* With all threads, if there is enough to copy. */
void host_copy(void *to, const void *from, size_t bytes);

const struct backend_ops *backend_cpu_ops(void);
const struct backend_ops *backend_cuda_ops(void);
int cuda_device_count(struct error *why_none);

END_C_DECLS
