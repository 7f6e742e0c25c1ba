#include "tests/bench/workloads.h"

#include "core/vector.h"

#include <stdio.h>

struct arrays {
    struct backend *backend;
    int64_t count;
    float *x, *y;
};

static int add_arrays(void *context, struct error *err)
{
    const struct arrays *a = context;

    return vector_add(a->backend, a->count, a->x, 1, a->y, err);
}

int bench_memory(struct bench *bench)
{
    struct arrays a = {.backend = bench->backend, .count = 1 << 26};
    struct timing timing;
    double sum = NAN;

    a.x = pool_alloc(&bench->pool, a.count, sizeof *a.x, &bench->err);
    a.y = pool_alloc(&bench->pool, a.count, sizeof *a.y, &bench->err);
    if (bench->pool.failed || vector_fill(a.backend, a.count, a.y, 1, &bench->err) ||
        add_arrays(&a, &bench->err) || vector_sum(a.backend, a.count, a.x, &sum, &bench->err) ||
        bench_check(bench, "error of the sum", fabs(sum - (double)a.count), 0) ||
        bench_time(bench, "x += y", add_arrays, &a, &timing))
        return -1;
    printf("  %.0f GB/s, read and written\n",
           3e-6 * sizeof(float) * (double)a.count / timing.median_ms);
    return 0;
}
