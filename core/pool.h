/* Arrays that are released together: those of one object, or of one call.
 *
 *     struct pool pool = {.backend = backend};
 *     float *image = pool_alloc(&pool, voxels, sizeof *image, err);
 *     ...
 *     pool_release(&pool);
 *
 * Arrays come zeroed, and their size is checked for overflow. Once an allocation has failed, so do
 * all later ones, keeping the first message: test `pool.failed` once, after several. */
#pragma once

#include "core/backend.h"

BEGIN_C_DECLS

struct pool {
    struct backend *backend; /* may be NULL if only pool_host is used */
    struct pool_entry *entries;
    bool failed;
};

void *pool_alloc(struct pool *pool, int64_t count, size_t item_bytes, struct error *err);
/* A device array that holds a copy of a host array. */
void *pool_upload(struct pool *pool, const void *host, int64_t count, size_t item_bytes,
                  struct error *err);
void *pool_host(struct pool *pool, int64_t count, size_t item_bytes, struct error *err);
/* Host memory that transfers at full speed, but is slow to allocate. */
void *pool_pinned(struct pool *pool, int64_t count, size_t item_bytes, struct error *err);

/* For host memory from elsewhere: page faults would take longer than filling a large array. */
void pool_advise_huge_pages(void *memory, size_t bytes);

/* Leaves the pool empty and ready for use. */
void pool_release(struct pool *pool);

/* A new struct on the host from the initialisers given, to be freed; NULL on failure. */
#define OBJECT_CREATE(err, type, ...) ((type *)object_copy(&(type){__VA_ARGS__}, sizeof(type), err))
void *object_copy(const void *object, size_t bytes, struct error *err);
/* Frees a struct, which may be NULL, with the arrays of its member `pool`. */
#define OBJECT_DESTROY(object) object_destroy(object, (object) ? &(object)->pool : NULL)
void object_destroy(void *object, struct pool *pool);

END_C_DECLS
