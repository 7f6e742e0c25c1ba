#include "tests/bench/bench.h"

#include "core/clock.h"
#include "core/random.h"
#include "core/vector.h"

#include <stdio.h>
#include <stdlib.h>

enum {
    MIN_RUNS = 3,
    MAX_RUNS = 31,
    ENOUGH_MS = 500,
};

static int compare_times(const void *a, const void *b)
{
    const double first = *(const double *)a, second = *(const double *)b;

    return (first > second) - (first < second);
}

int bench_time(struct bench *bench, const char *label,
               int (*step)(void *context, struct error *err), void *context, struct timing *timing)
{
    double times_ms[MAX_RUNS], total_ms = 0;
    int runs = 0;

    if (step(context, &bench->err) || backend_synchronize(bench->backend, &bench->err))
        return -1;
    while (runs < MIN_RUNS || (runs < MAX_RUNS && total_ms < ENOUGH_MS)) {
        const double start_s = clock_now_s();
        if (step(context, &bench->err) || backend_synchronize(bench->backend, &bench->err))
            return -1;
        times_ms[runs] = 1e3 * (clock_now_s() - start_s);
        total_ms += times_ms[runs++];
    }
    qsort(times_ms, runs, sizeof *times_ms, compare_times);

    const struct timing result = {times_ms[runs / 2], times_ms[0], times_ms[runs - 1], runs};
    printf("  %-40s %10.3f ms (%.3f to %.3f, %d runs)\n", label, result.median_ms,
           result.fastest_ms, result.slowest_ms, runs);
    if (timing)
        *timing = result;
    return 0;
}

int bench_check(struct bench *bench, const char *label, double error, double tolerance)
{
    printf("  %-40s %10.1e    (at most %.0e)\n", label, error, tolerance);
    if (!(error <= tolerance))
        return error_failure(&bench->err, "%s is %g, above %g", label, error, tolerance);
    return 0;
}

int bench_check_arrays(struct bench *bench, const char *label, int64_t count, const float *values,
                       const float *reference, double tolerance)
{
    struct backend *backend = bench->backend;
    struct error *err = &bench->err;
    struct pool pool = {.backend = backend};
    float *difference = pool_alloc(&pool, count, sizeof *difference, err);
    double squares = NAN, reference_squares = NAN;

    const bool failed = !difference ||
                        backend_copy(backend, difference, values, count, sizeof *values, err) ||
                        vector_add(backend, count, difference, -1, reference, err) ||
                        vector_dot(backend, count, difference, difference, &squares, err) ||
                        vector_dot(backend, count, reference, reference, &reference_squares, err);
    pool_release(&pool);
    return failed ? -1 : bench_check(bench, label, sqrt(squares / reference_squares), tolerance);
}

float *bench_random(struct bench *bench, int64_t count, uint64_t seed, float low, float high)
{
    struct pool scratch = {0};
    float *host = pool_host(&scratch, count, sizeof *host, &bench->err);

    if (!host)
        return NULL;
#pragma omp parallel for
    for (int64_t i = 0; i < count; i++) {
        struct random random = random_stream(seed, i);
        host[i] = (float)(low + (high - low) * random_uniform(&random));
    }
    float *device = pool_upload(&bench->pool, host, count, sizeof *host, &bench->err);
    pool_release(&scratch);
    return device;
}
