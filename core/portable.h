/* What lets one header be read by the C compiler and by nvcc. */
#pragma once

#include <math.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __CUDACC__
#define PORTABLE static __host__ __device__ __forceinline__
#else
#define PORTABLE static inline
#endif

#ifdef __cplusplus
#define BEGIN_C_DECLS extern "C" {
#define END_C_DECLS }
#else
#define BEGIN_C_DECLS
#define END_C_DECLS
#endif

#define COUNT_OF(array) ((int)(sizeof(array) / sizeof((array)[0])))
#define FWHM_PER_SIGMA 2.3548200450309493

PORTABLE int min_int(int a, int b)
{
    return a < b ? a : b;
}

PORTABLE int max_int(int a, int b)
{
    return a > b ? a : b;
}

PORTABLE int64_t min_int64(int64_t a, int64_t b)
{
    return a < b ? a : b;
}

PORTABLE int64_t max_int64(int64_t a, int64_t b)
{
    return a > b ? a : b;
}

/* For a >= 0 and b > 0. */
PORTABLE int64_t divide_up(int64_t a, int64_t b)
{
    return (a + b - 1) / b;
}

/* Integer sums do not depend on the order of the threads, so results repeat bit for bit. */
PORTABLE void atomic_add_int64(int64_t *sum, int64_t value)
{
#ifdef __CUDA_ARCH__
    atomicAdd((unsigned long long *)sum, (unsigned long long)value);
#else
    __atomic_fetch_add(sum, value, __ATOMIC_RELAXED);
#endif
}

PORTABLE void atomic_add_uint32(uint32_t *sum, uint32_t value)
{
#ifdef __CUDA_ARCH__
    atomicAdd(sum, value);
#else
    __atomic_fetch_add(sum, value, __ATOMIC_RELAXED);
#endif
}
