/* Loops that are written once and run on either backend.
 *
 * In a header named *_kernels.h, write the arguments and the work for one item:
 *
 *     struct scale_args { float *values; float factor; };
 *     PORTABLE void scale_item(const struct scale_args *args, int64_t i) { ... }
 *     PARALLEL_FOR(scale)
 *
 * C code that includes the header gets
 *
 *     int scale_run(struct backend *, int64_t count, const struct scale_args *, struct error *);
 *
 * The build also hands the header to nvcc, for which the same macro expands to the kernel and its
 * launcher. So only .c files include a *_kernels.h, and the names are unique across the project.
 *
 * With PARALLEL_SUM or PARALLEL_REDUCE the item returns a double, and name_run takes a
 * `double *result` before the error. Items are combined in an order that depends only on the
 * backend's kind and the count, so the result repeats bit for bit. */
#pragma once

#include "core/backend.h"

PORTABLE double parallel_add(double a, double b)
{
    return a + b;
}

#define PARALLEL_SUM(name) PARALLEL_REDUCE(name, parallel_add, 0.0)

#ifdef __CUDACC__
#include "core/parallel_cuda.cuh"
#else

enum {
    PARALLEL_CPU_CHUNKS = 256
};

/* Cuts the items into chunks for the threads; a private copy of the arguments cannot alias the
 * arrays, which lets the compiler vectorise. */
#define PARALLEL_CPU_LOOP(name, before, statement, after)                                          \
    _Pragma("omp parallel for schedule(dynamic)") for (int chunk = 0; chunk < PARALLEL_CPU_CHUNKS; \
                                                       chunk++)                                    \
    {                                                                                              \
        const struct name##_args own = *args;                                                      \
        const int64_t end = count * (chunk + 1) / PARALLEL_CPU_CHUNKS;                             \
        before;                                                                                    \
        for (int64_t i = count * chunk / PARALLEL_CPU_CHUNKS; i < end; i++)                        \
            (statement);                                                                           \
        (after);                                                                                   \
    }

#define PARALLEL_FOR(name)                                                                         \
    int name##_cuda(int64_t count, const struct name##_args *args, struct error *err);             \
    static inline int name##_run(struct backend *backend, int64_t count,                           \
                                 const struct name##_args *args, struct error *err)                \
    {                                                                                              \
        if (BACKEND_IS_CUDA(backend))                                                              \
            return name##_cuda(count, args, err);                                                  \
        PARALLEL_CPU_LOOP(name, (void)0, name##_item(&own, i), (void)0)                            \
        return 0;                                                                                  \
    }

#define PARALLEL_REDUCE(name, combine, identity)                                                   \
    int name##_cuda(struct backend *backend, int64_t count, const struct name##_args *args,        \
                    double *result, struct error *err);                                            \
    static inline int name##_run(struct backend *backend, int64_t count,                           \
                                 const struct name##_args *args, double *result,                   \
                                 struct error *err)                                                \
    {                                                                                              \
        double partial[PARALLEL_CPU_CHUNKS];                                                       \
        if (BACKEND_IS_CUDA(backend))                                                              \
            return name##_cuda(backend, count, args, result, err);                                 \
        PARALLEL_CPU_LOOP(name, double total = (identity),                                         \
                          total = combine(total, name##_item(&own, i)), partial[chunk] = total)    \
        *result = (identity);                                                                      \
        for (int chunk = 0; chunk < PARALLEL_CPU_CHUNKS; chunk++)                                  \
            *result = combine(*result, partial[chunk]);                                            \
        return 0;                                                                                  \
    }

#endif