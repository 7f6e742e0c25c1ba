#include "core/cuda.cuh"
#include "projectors/rays/accumulator_cuda.h"

#include <cub/block/block_reduce.cuh>

enum {
    THREADS = 256,
    LOADS = 8, /* in flight for each thread */
};

using block_sum = cub::BlockReduce<double, THREADS>;

static __global__ void __launch_bounds__(THREADS)
    sum_magnitudes_kernel(const float *values, int64_t count, double *partial_bounds)
{
    const int64_t stride = (int64_t)gridDim.x * THREADS * LOADS;
    double sum = 0;

    for (int64_t i = (int64_t)blockIdx.x * THREADS * LOADS + threadIdx.x; i < count; i += stride) {
        /* Most cards are slow in double. The mean of a few floats cannot overflow. */
        float mean = 0;
        for (int k = 0; k < LOADS; k++)
            mean += i + k * THREADS < count ? fabsf(values[i + k * THREADS]) / (int)LOADS : 0;
        sum += mean;
    }
    sum = block_sum().Sum(sum);
    /* The last term covers what the division may have rounded away from subnormal values. */
    if (threadIdx.x == 0)
        partial_bounds[blockIdx.x] = sum * (int)LOADS + 0x1p-146 * (double)count / gridDim.x;
}

static __global__ void __launch_bounds__(THREADS)
    choose_scale_kernel(const double *partial_bounds, int count, double largest_weight,
                        accumulator_scale *scale)
{
    double sum = 0;

    for (int i = threadIdx.x; i < count; i += THREADS)
        sum += partial_bounds[i];
    sum = block_sum().Sum(sum);
    if (threadIdx.x == 0)
        *scale = accumulator_scale_of(sum * largest_weight);
}

int accumulator_begin_cuda(const struct accumulator *accumulator, const float *values,
                           int64_t count, double largest_weight, struct error *err)
{
    const int blocks = (int)min_int64(count / (THREADS * LOADS) + 1, ACCUMULATOR_PARTIAL_BOUNDS);

    sum_magnitudes_kernel<<<blocks, THREADS>>>(values, count, accumulator->partial_bounds);
    choose_scale_kernel<<<1, THREADS>>>(accumulator->partial_bounds, blocks, largest_weight,
                                        accumulator->scale);
    return cuda_check_launch("choosing a back projection's scale", err);
}
