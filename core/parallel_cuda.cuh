/* The loops of core/parallel.h as nvcc sees them. */
#pragma once

#include "core/cuda.cuh"

enum {
    PARALLEL_BLOCK_THREADS = 256,
    PARALLEL_MAX_BLOCKS = 1 << 16,
};

#define PARALLEL_GRID_LOOP(i, count)                                                               \
    for (int64_t i = (int64_t)blockIdx.x * PARALLEL_BLOCK_THREADS + threadIdx.x; (i) < (count);    \
         (i) += (int64_t)gridDim.x * PARALLEL_BLOCK_THREADS)

static inline int parallel_blocks(int64_t count, int most)
{
    return (int)max_int64(1, min_int64(divide_up(count, PARALLEL_BLOCK_THREADS), most));
}

#define PARALLEL_FOR(name)                                                                         \
    static __global__ void __launch_bounds__(PARALLEL_BLOCK_THREADS)                               \
        name##_kernel(int64_t count, const __grid_constant__ name##_args args)                     \
    {                                                                                              \
        PARALLEL_GRID_LOOP(i, count) name##_item(&args, i);                                        \
    }                                                                                              \
    extern "C" int name##_cuda(int64_t count, const name##_args *args, struct error *err)          \
    {                                                                                              \
        const int blocks = parallel_blocks(count, PARALLEL_MAX_BLOCKS);                            \
        name##_kernel<<<blocks, PARALLEL_BLOCK_THREADS>>>(count, *args);                           \
        return cuda_check_launch(#name, err);                                                      \
    }

#define PARALLEL_REDUCE(name, combine, identity)                                                   \
    static __global__ void __launch_bounds__(PARALLEL_BLOCK_THREADS)                               \
        name##_kernel(int64_t count, const __grid_constant__ name##_args args, double *partial)    \
    {                                                                                              \
        __shared__ double totals[PARALLEL_BLOCK_THREADS];                                          \
        double total = (identity);                                                                 \
        PARALLEL_GRID_LOOP(i, count) total = combine(total, name##_item(&args, i));                \
        totals[threadIdx.x] = total;                                                               \
        for (unsigned half = PARALLEL_BLOCK_THREADS / 2; half > 0; half /= 2) {                    \
            __syncthreads();                                                                       \
            if (threadIdx.x < half)                                                                \
                totals[threadIdx.x] = combine(totals[threadIdx.x], totals[threadIdx.x + half]);    \
        }                                                                                          \
        if (threadIdx.x == 0)                                                                      \
            partial[blockIdx.x] = totals[0];                                                       \
    }                                                                                              \
    extern "C" int name##_cuda(struct backend *backend, int64_t count, const name##_args *args,    \
                               double *result, struct error *err)                                  \
    {                                                                                              \
        const int blocks = parallel_blocks(count, CUDA_REDUCTION_BLOCKS);                          \
        double *partial = cuda_partial_results(backend);                                           \
        name##_kernel<<<blocks, PARALLEL_BLOCK_THREADS>>>(count, *args, partial);                  \
        if (cuda_check_launch(#name, err) ||                                                       \
            cuda_check(cudaStreamSynchronize(nullptr), #name, err))                                \
            return -1;                                                                             \
        *result = (identity);                                                                      \
        for (int block = 0; block < blocks; block++)                                               \
            *result = combine(*result, partial[block]);                                            \
        return 0;                                                                                  \
    }
