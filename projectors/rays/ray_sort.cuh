/* Orders rays so that those of a block run together. That changes no result. */
#pragma once

#include "core/cuda.cuh"
#include "projectors/rays/ray_line.h"

enum {
    RAY_SORT_FEWEST = 1 << 20 /* fewer rays do not repay a sort */
};

/* Rays first + order[n], or first + n without an order. */
struct ray_batch {
    int64_t first, count;
    const uint32_t *order;

    __device__ int64_t line(int64_t n) const
    {
        return first + (order ? order[n] : n);
    }
};

typedef int ray_launcher(const void *context, ray_batch batch, struct error *err);

/* Whether most rays lie far from the next one. Waits for the device. */
int rays_are_scattered(struct backend *backend, const ray_job *job, bool *scattered,
                       struct error *err);

/* Launches all the rays, in sorted batches. Without the memory to sort, it launches them as they
 * are. */
int rays_launch_sorted(struct backend *backend, const ray_job *job, ray_launcher *launch,
                       const void *context, struct error *err);
