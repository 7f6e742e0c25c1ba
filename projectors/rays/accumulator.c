#include "projectors/rays/accumulator.h"

#include "projectors/rays/accumulator_cuda.h"
#include "projectors/rays/accumulator_kernels.h"

int accumulator_build(struct pool *pool, int64_t voxels, struct accumulator *accumulator,
                      struct error *err)
{
    *accumulator = (struct accumulator){.backend = pool->backend, .voxels = voxels};
    accumulator->sums = pool_alloc(pool, voxels, sizeof(int64_t), err);
    accumulator->scale = pool_alloc(pool, 1, sizeof(struct accumulator_scale), err);
    accumulator->partial_bounds = pool_alloc(pool, ACCUMULATOR_PARTIAL_BOUNDS, sizeof(double), err);
    return pool->failed ? -1 : 0;
}

int64_t accumulator_bytes(int64_t voxels)
{
    return voxels * (int64_t)sizeof(int64_t) + (int64_t)sizeof(struct accumulator_scale) +
           ACCUMULATOR_PARTIAL_BOUNDS * (int64_t)sizeof(double);
}

static double sum_magnitudes(const float *values, int64_t first, int64_t end)
{
    double sum = 0;

#pragma omp simd reduction(+ : sum)
    for (int64_t i = first; i < end; i++)
        sum += fabsf(values[i]);
    return sum;
}

int accumulator_begin(const struct accumulator *accumulator, const float *values, int64_t count,
                      double largest_weight, struct error *err)
{
    const int parts = ACCUMULATOR_PARTIAL_BOUNDS;
    double sum = 0;

    if (BACKEND_IS_CUDA(accumulator->backend))
        return accumulator_begin_cuda(accumulator, values, count, largest_weight, err);
#pragma omp parallel for
    for (int part = 0; part < parts; part++)
        accumulator->partial_bounds[part] =
            sum_magnitudes(values, count * part / parts, count * (part + 1) / parts);
    for (int part = 0; part < parts; part++)
        sum += accumulator->partial_bounds[part];
    *accumulator->scale = accumulator_scale_of(sum * largest_weight);
    return 0;
}

int accumulator_finish(const struct accumulator *accumulator, float *image, struct error *err)
{
    const struct accumulator_drain_args args = {accumulator->sums, accumulator->scale, image};

    return accumulator_drain_run(accumulator->backend, accumulator->voxels, &args, err);
}
