/* Texels come through the L1 cache as plain 16-byte loads, and are interpolated in registers: the
 * texture units deliver a fraction of that rate, and keep only 8 bits of a weight. */
#include "core/cuda.cuh"
#include "projectors/ct/floor.cuh"
#include "projectors/ct/stack_private.h"

#include <cuda_fp16.h>

enum {
    BLOCK_WIDTH = 16,
    THREADS = BLOCK_WIDTH * BLOCK_WIDTH,
    VIEWS_PER_LAUNCH = 4096,
};

struct single_sums {
    static constexpr int SLICES = 4, LINES = 4, VIEWS_IN_FLIGHT = 2;
    float sums[SLICES];

    __device__ void add(uint4 a, uint4 b, float right)
    {
        const unsigned first[] = {a.x, a.y, a.z, a.w}, second[] = {b.x, b.y, b.z, b.w};

        for (int n = 0; n < SLICES; n++)
            sums[n] = fmaf(right, __uint_as_float(second[n]),
                           fmaf(1 - right, __uint_as_float(first[n]), sums[n]));
    }
    __device__ float total(int slice, int) const
    {
        return sums[slice];
    }
};

/* Interpolates two slices at once in half precision, and adds them in single. */
struct half_sums {
    static constexpr int SLICES = 8, LINES = 4, VIEWS_IN_FLIGHT = 1;
    float sums[SLICES];

    __device__ void add(uint4 a, uint4 b, float right)
    {
        const half2 weight = __float2half2_rn(right);
        half2 first[SLICES / 2], second[SLICES / 2];

        memcpy((void *)first, &a, sizeof a);
        memcpy((void *)second, &b, sizeof b);
        for (int n = 0; n < SLICES / 2; n++) {
            const half2 value = __hfma2(weight, __hsub2(second[n], first[n]), first[n]);
            sums[2 * n] += __low2float(value);
            sums[2 * n + 1] += __high2float(value);
        }
    }
    __device__ float total(int slice, int) const
    {
        return sums[slice];
    }
};

/* One dot product of two codes with two integer weights interpolates and adds. */
struct uint8_sums {
    static constexpr int SLICES = 16, LINES = 2, VIEWS_IN_FLIGHT = 2;
    static constexpr unsigned WEIGHT = 2048; /* of both together */
    static_assert(255LL * WEIGHT * VIEWS_PER_LAUNCH <= INT32_MAX);
    unsigned sums[SLICES];

    __device__ void add(uint4 a, uint4 b, float right)
    {
        const unsigned first[] = {a.x, a.y, a.z, a.w}, second[] = {b.x, b.y, b.z, b.w};
        const unsigned weight = __float2uint_rn(right * WEIGHT);
        const unsigned weights = (weight << 16) + (WEIGHT - weight);

        for (int n = 0; n < SLICES / 2; n++) {
            const unsigned pairs =
                __byte_perm(first[n / 2], second[n / 2], n % 2 ? 0x7362 : 0x5140);
            sums[2 * n] = __dp2a_lo(weights, pairs, sums[2 * n]);
            sums[2 * n + 1] = __dp2a_hi(weights, pairs, sums[2 * n + 1]);
        }
    }
    __device__ float total(int slice, int sum_of_zeros) const
    {
        return (float)((int)sums[slice] - sum_of_zeros * (int)WEIGHT) / WEIGHT;
    }
};

/* A thread has LINES voxels along x in each slice of a pack, which share the load of a view. */
template <class Sums>
static __global__ void __launch_bounds__(THREADS)
    stack_kernel(const __grid_constant__ stack_job job, int first_view, int view_count)
{
    constexpr int LINES = Sums::LINES;
    const int x = blockIdx.y * BLOCK_WIDTH * LINES + threadIdx.x / 32 * 2 * LINES + threadIdx.x % 2;
    const int y = blockIdx.x * BLOCK_WIDTH + threadIdx.x / 2 % BLOCK_WIDTH;
    const int first_slice = blockIdx.z * Sums::SLICES, width = job.columns + STACK_BORDER;
    const uint4 *row =
        (const uint4 *)job.texels + ((int64_t)blockIdx.z * job.view_count + first_view) * width;
    const float span = job.columns + 1;
    Sums sums[LINES] = {};

#pragma unroll Sums::VIEWS_IN_FLIGHT
    for (int view = first_view; view < first_view + view_count; view++, row += width) {
        const float4 at = __ldg((const float4 *)job.views + view);
        const float first = at.z + y * at.y;
#pragma unroll
        for (int n = 0; n < LINES; n++) {
            const float seen = __saturatef(first + (x + 2 * n) * at.x);
            const float floor = __fmaf_rd(seen, span, FLOOR_BIAS);
            const uint4 *pair = row + (__float_as_uint(floor) - FLOOR_BIAS_BITS);
            sums[n].add(__ldg(pair), __ldg(pair + 1), fmaf(seen, span, FLOOR_BIAS - floor));
        }
    }
#pragma unroll
    for (int n = 0; n < LINES; n++) {
        float *voxels = job.image + ((int64_t)(x + 2 * n) * job.size[1] + y) * job.size[2];
#pragma unroll
        for (int k = 0; k < Sums::SLICES; k++) {
            const int z = first_slice + k;
            if (x + 2 * n < job.size[0] && y < job.size[1] && z < job.size[2])
                voxels[z] = (first_view ? voxels[z] : 0) +
                            sums[n].total(k, view_count * job.scales[z].zero) * job.scales[z].step;
        }
    }
}

template <class Sums> static int launch(const stack_job &job, struct error *err)
{
    const dim3 blocks(divide_up(job.size[1], BLOCK_WIDTH),
                      divide_up(job.size[0], BLOCK_WIDTH * Sums::LINES), job.packs);

    for (int first = 0; first < job.view_count; first += VIEWS_PER_LAUNCH)
        stack_kernel<Sums>
            <<<blocks, THREADS>>>(job, first, min_int(VIEWS_PER_LAUNCH, job.view_count - first));
    return cuda_check_launch("parallel-beam backprojection", err);
}

int stack_backproject_cuda(const stack_job *job, struct error *err)
{
    if (job->precision == STACK_SINGLE)
        return launch<single_sums>(*job, err);
    return job->precision == STACK_HALF ? launch<half_sums>(*job, err)
                                        : launch<uint8_sums>(*job, err);
}
