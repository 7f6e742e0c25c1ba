/* What every benchmark needs. A workload checks its result, then times it, and prints to stdout. */
#pragma once

#include "core/pool.h"

/* Each workload gets a fresh one. */
struct bench {
    struct backend *backend;
    const char *peer_path; /* a libparallelproj to compare with, or NULL */
    struct pool pool;      /* on `backend`; released after the workload */
    struct error err;
};

struct timing {
    double median_ms, fastest_ms, slowest_ms;
    int runs;
};

/* Runs `step` once to warm up, then 3 to 31 times, as many as fit in about half a second, and
 * prints a line. A time runs from the call until the device is idle. `timing` may be NULL. */
int bench_time(struct bench *bench, const char *label,
               int (*step)(void *context, struct error *err), void *context, struct timing *timing);

/* Prints a line, and fails unless error <= tolerance. */
int bench_check(struct bench *bench, const char *label, double error, double tolerance);
/* The same for the relative L2 difference of two device arrays. */
int bench_check_arrays(struct bench *bench, const char *label, int64_t count, const float *values,
                       const float *reference, double tolerance);

/* A device array of uniform random numbers, from the bench's pool; NULL on failure. */
float *bench_random(struct bench *bench, int64_t count, uint64_t seed, float low, float high);
