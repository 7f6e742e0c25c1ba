/* Where arrays live and loops run: the CPU or one CUDA device.
 *
 * A "device" pointer is one from pool_alloc. On the CPU backend it is ordinary memory, but code
 * that serves both backends reaches it only through kernels and the transfers below. Kernels run
 * in the order of their launch; a download waits for them. One thread uses a backend at a time. */
#pragma once

#include "core/error.h"

BEGIN_C_DECLS

enum backend_kind {
    BACKEND_CPU,
    BACKEND_CUDA,
};

struct backend_info {
    enum backend_kind kind;
    int device; /* CUDA's index */
    char name[256];
    int processors;                 /* CPU threads, or multiprocessors */
    int64_t shared_bytes_per_block; /* the most that a CUDA block can ask for */
    int64_t memory_bytes;
};

struct backend;

/* Returns 0 when there is none; `why_none` then says why. */
int backend_cuda_device_count(struct error *why_none);
int backend_describe(enum backend_kind kind, int device, struct backend_info *info,
                     struct error *err);

/* Also makes the device the calling thread's current one. */
int backend_create(enum backend_kind kind, int device, struct backend **out, struct error *err);
void backend_destroy(struct backend *backend);
/* For a thread that works with several devices in turn. */
int backend_activate(struct backend *backend, struct error *err);

const struct backend_info *backend_info(const struct backend *backend);

/* Constant false in a build without CUDA, which drops the guarded calls to .cu files. */
#define BACKEND_IS_CUDA(backend) (PETRECON_WITH_CUDA && backend_info(backend)->kind == BACKEND_CUDA)

/* Caps what pools may take from this backend; 0 lifts the cap. */
void backend_limit_memory(struct backend *backend, int64_t limit_bytes);
int64_t backend_available_bytes(const struct backend *backend);
int64_t backend_peak_bytes(const struct backend *backend);

/* For a long job, in which each frame needs much the same arrays as the last: from now on, those
 * that pools release are kept for later requests. The backend then holds at most a 64th of its
 * memory, or of its limit, more than its pools have needed at once. */
int backend_keep_memory(struct backend *backend, struct error *err);

int backend_upload(struct backend *backend, void *device, const void *host, int64_t count,
                   size_t item_bytes, struct error *err);
int backend_download(struct backend *backend, void *host, const void *device, int64_t count,
                     size_t item_bytes, struct error *err);
/* Between arrays on the device or from pool_pinned. */
int backend_copy(struct backend *backend, void *to, const void *from, int64_t count,
                 size_t item_bytes, struct error *err);
int backend_zero(struct backend *backend, void *device, int64_t count, size_t item_bytes,
                 struct error *err);
int backend_synchronize(struct backend *backend, struct error *err);

/* Writes items [first, first + count) to `host`. */
typedef void items_maker(const void *context, int64_t first, int64_t count, void *host);
/* Fills a device array with items [first, first + count). They are made piece by piece, and each
 * piece crosses while the next is made. */
int backend_upload_made(struct backend *backend, void *device, int64_t first, int64_t count,
                        size_t item_bytes, items_maker *make, const void *context,
                        struct error *err);

enum {
    BACKEND_STAGE_BYTES = 16 << 20
};

/* Host memory of that size, which kernels can read too. Fill it and launch them before the next
 * transfer or call of this. There are two in turn, so one is filled while the other is read. */
void *backend_stage(struct backend *backend, struct error *err);

/* An upload from pool_pinned memory that starts once the kernels launched so far have ended and
 * overlaps those launched next. Kernels launched after backend_await_prefetch see the data. */
int backend_prefetch(struct backend *backend, void *device, const void *pinned, int64_t bytes,
                     struct error *err);
int backend_await_prefetch(struct backend *backend, struct error *err);

END_C_DECLS
