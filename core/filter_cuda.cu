#include "core/cuda.cuh"
#include "core/filter_private.h"

enum {
    THREADS = 256,
    ROW_BLOCK_VOXELS = 2048,
};

/* Smooths along an axis whose neighbours lie `stride` apart; the array is [outer][size][stride].
 * A thread makes FILTER_RUN voxels along that axis, so that each load serves several. */
static __global__ void __launch_bounds__(THREADS)
    across_rows_kernel(filter_taps taps, int size, unsigned stride, unsigned columns,
                       const float *__restrict__ in, float *__restrict__ out)
{
    const unsigned column = blockIdx.x * THREADS + threadIdx.x;
    if (column >= columns)
        return;
    const int start = blockIdx.y * FILTER_RUN;
    const int first = max(0, start - taps.radius);
    const int end = min(size, start + FILTER_RUN + taps.radius);
    const int64_t base = (int64_t)(column / stride) * size * stride + column % stride;
    float sums[FILTER_RUN] = {};

    for (int group = first; group < end; group += FILTER_RUN) {
        float values[FILTER_RUN], weights[2 * FILTER_RUN - 1];
#pragma unroll
        for (int k = 0; k < FILTER_RUN; k++)
            values[k] = group + k < end ? in[base + (int64_t)(group + k) * stride] : 0;
#pragma unroll
        for (int k = 0; k < 2 * FILTER_RUN - 1; k++)
            weights[k] =
                __ldg(taps.weights + min(group - start + k - (FILTER_RUN - 1), taps.radius + 1));
#pragma unroll
        for (int k = 0; k < FILTER_RUN; k++) {
#pragma unroll
            for (int o = 0; o < FILTER_RUN; o++)
                sums[o] += weights[k - o + FILTER_RUN - 1] * values[k];
        }
    }
#pragma unroll
    for (int o = 0; o < FILTER_RUN; o++) {
        if (start + o < size)
            out[base + (int64_t)(start + o) * stride] = sums[o];
    }
}

/* Smooths along z in place: a block holds whole rows in shared memory. */
static __global__ void __launch_bounds__(THREADS)
    along_rows_kernel(filter_taps taps, int size, int block_voxels, int64_t voxels, float *image)
{
    extern __shared__ float rows[];
    const int64_t first = (int64_t)blockIdx.x * block_voxels;
    const int count = (int)min_int64(block_voxels, voxels - first);

#pragma unroll 8
    for (int i = threadIdx.x; i < count; i += THREADS)
        rows[i] = image[first + i];
    __syncthreads();
    for (int start = threadIdx.x; start < count; start += FILTER_RUN * THREADS) {
        float sums[FILTER_RUN] = {};
        int z[FILTER_RUN];
#pragma unroll
        for (int o = 0, next = start % size, step = THREADS % size; o < FILTER_RUN; o++) {
            z[o] = start + o * THREADS < count ? next : -size;
            next += next + step < size ? step : step - size;
        }
        for (int k = -taps.radius; k <= taps.radius; k++) {
            const float weight = __ldg(taps.weights + k);
#pragma unroll
            for (int o = 0; o < FILTER_RUN; o++) {
                if ((unsigned)(z[o] + k) < (unsigned)size)
                    sums[o] += weight * rows[start + o * THREADS + k];
            }
        }
#pragma unroll
        for (int o = 0; o < FILTER_RUN; o++) {
            if (z[o] >= 0)
                image[first + start + o * THREADS] = sums[o];
        }
    }
}

static void smooth_across_rows(filter_taps taps, int outer, int size, int stride, const float *in,
                               float *out)
{
    const unsigned columns = (unsigned)outer * stride;
    const dim3 blocks(divide_up(columns, THREADS), divide_up(size, FILTER_RUN));

    across_rows_kernel<<<blocks, THREADS>>>(taps, size, stride, columns, in, out);
}

int filter_apply_cuda(const struct grid *grid, const struct filter_taps taps[3], const float *in,
                      float *scratch, float *out, struct error *err)
{
    const int *size = grid->size;
    const int block_voxels = max_int(1, ROW_BLOCK_VOXELS / size[2]) * size[2];
    const int64_t voxels = grid_voxels(grid);

    smooth_across_rows(taps[0], 1, size[0], size[1] * size[2], in, scratch);
    smooth_across_rows(taps[1], size[0], size[1], size[2], scratch, out);
    if (taps[2].radius > 0) {
        along_rows_kernel<<<divide_up(voxels, block_voxels), THREADS,
                            block_voxels * sizeof(float)>>>(taps[2], size[2], block_voxels, voxels,
                                                            out);
    }
    return cuda_check_launch("filter", err);
}
