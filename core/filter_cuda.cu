#include "core/cuda.cuh"
#include "core/filter_private.h"

enum {
    THREADS = 256
};

/* Smooths FILTER_RUN voxels from `start` on, of a line of `size` voxels that lie `stride` apart.
 * Each load serves several of them. */
static __device__ __forceinline__ void smooth_run(filter_taps taps, const float *__restrict__ line,
                                                  int stride, int size, int start,
                                                  float sums[FILTER_RUN])
{
    const int end = min(size, start + FILTER_RUN) + taps.radius;

#pragma unroll
    for (int o = 0; o < FILTER_RUN; o++)
        sums[o] = 0;
#pragma unroll 1
    for (int group = start - taps.radius; group < end; group += FILTER_GROUP) {
        const float *weights = taps.weights + (group - start);
        float values[FILTER_GROUP];
#pragma unroll
        for (int k = 0; k < FILTER_GROUP; k++)
            values[k] =
                group + k < end ? line[(int64_t)filter_mirror(group + k, size) * stride] : 0;
#pragma unroll
        for (int offset = 1 - FILTER_RUN; offset < FILTER_GROUP; offset++) {
            const float weight = __ldg(weights + offset);
#pragma unroll
            for (int o = 0; o < FILTER_RUN; o++) {
                if (o + offset >= 0 && o + offset < FILTER_GROUP)
                    sums[o] += weight * values[o + offset];
            }
        }
    }
}

static __global__ void __launch_bounds__(THREADS)
    along_x_kernel(filter_taps taps, int size, int plane_voxels, const float *__restrict__ in,
                   float *__restrict__ out)
{
    const int column = blockIdx.x * THREADS + threadIdx.x, start = blockIdx.y * FILTER_RUN;
    float sums[FILTER_RUN];

    if (column >= plane_voxels)
        return;
    smooth_run(taps, in + column, plane_voxels, size, start, sums);
#pragma unroll
    for (int o = 0; o < FILTER_RUN; o++) {
        if (start + o < size)
            out[(int64_t)(start + o) * plane_voxels + column] = sums[o];
    }
}

/* A block makes `block_rows` rows of one plane, and keeps them in shared memory in between. */
static __global__ void __launch_bounds__(THREADS)
    along_y_and_z_kernel(filter_taps y_taps, filter_taps z_taps, int rows, int columns,
                         int block_rows, const float *__restrict__ in, float *__restrict__ out)
{
    extern __shared__ float tile[];
    const int first_row = blockIdx.x * block_rows, own_rows = min(block_rows, rows - first_row);
    const int runs = (own_rows + FILTER_RUN - 1) / FILTER_RUN * columns;
    const int64_t plane = (int64_t)blockIdx.y * rows * columns;
    float sums[FILTER_RUN];

    for (int run = threadIdx.x; run < runs; run += THREADS) {
        const int row = run / columns * FILTER_RUN, z = run % columns;
        smooth_run(y_taps, in + plane + z, columns, rows, first_row + row, sums);
#pragma unroll
        for (int o = 0; o < FILTER_RUN; o++) {
            if (row + o < own_rows)
                tile[(row + o) * columns + z] = sums[o];
        }
    }
    __syncthreads();
    for (int run = threadIdx.x; run < runs; run += THREADS) {
        const int row = run / columns * FILTER_RUN, z = run % columns;
#pragma unroll
        for (int o = 0; o < FILTER_RUN; o++)
            sums[o] = 0;
#pragma unroll 1
        for (int k = -z_taps.radius; k <= z_taps.radius; k++) {
            const int column = filter_mirror(z + k, columns);
            const float weight = __ldg(z_taps.weights + k);
#pragma unroll
            for (int o = 0; o < FILTER_RUN; o++)
                sums[o] += weight * tile[min(row + o, own_rows - 1) * columns + column];
        }
#pragma unroll
        for (int o = 0; o < FILTER_RUN; o++) {
            if (row + o < own_rows)
                out[plane + (first_row + row + o) * columns + z] = sums[o];
        }
    }
}

int filter_apply_cuda(const struct grid *grid, const struct filter_taps taps[3], const float *in,
                      float *scratch, float *out, struct error *err)
{
    const int *size = grid->size, plane_voxels = size[1] * size[2];
    const int block_rows =
        min_int(max_int(1, THREADS / size[2]) * FILTER_RUN, FILTER_MAX_PLANES / size[2]);
    const dim3 x_blocks(divide_up(plane_voxels, THREADS), divide_up(size[0], FILTER_RUN));
    const dim3 plane_blocks(divide_up(size[1], block_rows), size[0]);

    along_x_kernel<<<x_blocks, THREADS>>>(taps[0], size[0], plane_voxels, in, scratch);
    along_y_and_z_kernel<<<plane_blocks, THREADS, block_rows * size[2] * sizeof(float)>>>(
        taps[1], taps[2], size[1], size[2], block_rows, scratch, out);
    return cuda_check_launch("filter", err);
}
