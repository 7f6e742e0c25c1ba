/* A block owns a tile, and each of its threads keeps a line of voxels along z in registers.
 *
 * Shared memory holds the window as cells: the straight line through a pixel and the one above it,
 * as its value at row 0 and its slope. A sample then needs no fraction of a row, and two 8-byte
 * loads. Half a warp, which loads at once, owns 4 x 4 lines: these are seen within about 8 columns
 * and 2 rows, so a pitch of 8 modulo 16 cells keeps them in different banks. */
#include "core/cuda.cuh"
#include "projectors/ct/cone_tile.h"
#include "projectors/ct/floor.cuh"

enum {
    WARP = 32,
    TILE_WIDTH = CONE_SECTION_STEP,
    TILE_DEPTH = 32,
    THREADS = TILE_WIDTH * TILE_WIDTH,
    BLOCKS_PER_PROCESSOR = 3, /* with more, the sums spill from their registers */
    CELLS = 4096,             /* enough for voxels that are seen about two pixels wide */
    ROWS_AT_ONCE = 6,
    PASSES_AT_ONCE = 64,
};

/* One thread works this out for the whole block. */
struct alignas(16) planned_pass {
    cone_window window;
    const float *projection;
    unsigned pitch_bytes; /* 0 if the window is not copied */
    unsigned unbias;      /* takes FLOOR_BIAS_BITS rows and columns off an address, modulo 2^32 */
};

static __device__ __forceinline__ planned_pass plan_pass(const cone_job &job, int pass,
                                                         const int first[3])
{
    const int size[3] = {TILE_WIDTH, TILE_WIDTH, TILE_DEPTH};
    const cone_window window = cone_window_of(&job, pass, first, size);
    const int pitch = (window.columns + 7) / 16 * 16 + 8;
    const bool fits = window.columns > 0 && window.rows + ROWS_AT_ONCE - 2 <= CELLS / pitch;
    const unsigned pitch_bytes = fits ? pitch * sizeof(float2) : 0;

    return {window, cone_projection(&job, pass), pitch_bytes,
            0u - FLOOR_BIAS_BITS * (pitch_bytes + (unsigned)sizeof(float2))};
}

/* Each warp takes a few rows at a time, and has all their loads in flight together. */
static __device__ __forceinline__ void copy_window(const cone_job &job, const planned_pass &pass,
                                                   char *cells)
{
    const cone_window window = pass.window;
    const float *projection = pass.projection;
    const unsigned pitch_bytes = pass.pitch_bytes;

#pragma unroll 1
    for (int j = threadIdx.x / WARP * ROWS_AT_ONCE; j < window.rows - 1;
         j += THREADS / WARP * ROWS_AT_ONCE)
#pragma unroll 1
        for (int i = threadIdx.x % WARP; i < window.columns; i += WARP) {
            const int column = window.column + i, row = window.row + j;
            const unsigned rows = (unsigned)column < (unsigned)job.columns ? job.rows : 0;
            const float *pixel = projection + (int64_t)row * job.columns + column;
            char *cell = cells + j * pitch_bytes + i * sizeof(float2);
            float pixels[ROWS_AT_ONCE + 1];

#pragma unroll
            for (int n = 0; n <= ROWS_AT_ONCE; n++, pixel += job.columns)
                pixels[n] = (unsigned)(row + n) < rows ? __ldg(pixel) : 0;
#pragma unroll
            for (int n = 0; n < ROWS_AT_ONCE; n++, cell += pitch_bytes) {
                const float slope = pixels[n + 1] - pixels[n];
                *(float2 *)cell = {pixels[n] - ((float)j + n) * slope, slope};
            }
        }
}

/* One instruction: __fdividef also guards against subnormal numbers. */
static __device__ __forceinline__ float reciprocal(float x)
{
    asm("rcp.approx.ftz.f32 %0, %0;" : "+f"(x));
    return x;
}

template <bool UPRIGHT>
static __device__ __forceinline__ void add_window(const planned_pass &pass, const char *cells,
                                                  float x, float y, float (&sums)[TILE_DEPTH])
{
    const ct_matrix m = pass.window.matrix;
    const float column = m.column[3] + m.column[0] * x + m.column[1] * y;
    const float row = m.row[3] + m.row[0] * x + m.row[1] * y;
    const float depth = m.depth[3] + m.depth[0] * x + m.depth[1] * y;

    /* If UPRIGHT, all that comes before v is the same for every z, and leaves the loop. */
#pragma unroll
    for (int z = 0; z < TILE_DEPTH; z++) {
        const float zoom = reciprocal(UPRIGHT ? depth : depth + z * m.depth[2]);
        const float u = (UPRIGHT ? column : column + z * m.column[2]) * zoom;
        const float floor = __fadd_rd(u, FLOOR_BIAS), weight = zoom * zoom;
        const float right = (u - (floor - FLOOR_BIAS)) * weight, left = weight - right;
        const unsigned offset = __float_as_uint(floor) * (unsigned)sizeof(float2) + pass.unbias;
        const float v =
            UPRIGHT ? fmaf(z, m.row[2] * zoom, row * zoom) : (row + z * m.row[2]) * zoom;
        const unsigned biased_row = __float_as_uint(__fadd_rd(v, FLOOR_BIAS));
        const float2 *pair = (const float2 *)(cells + (biased_row * pass.pitch_bytes + offset));

        sums[z] = fmaf(left, pair[0].x + v * pair[0].y, sums[z]);
        sums[z] = fmaf(right, pair[1].x + v * pair[1].y, sums[z]);
    }
}

/* Rotating the sums keeps them in registers without unrolling this rare case. */
static __device__ __forceinline__ void add_directly(const cone_job &job, const planned_pass &pass,
                                                    float x, float y, float (&sums)[TILE_DEPTH])
{
#pragma unroll 1
    for (int z = 0; z < TILE_DEPTH; z++) {
        const float sum = sums[0] + cone_sample(&job, pass.projection, &pass.window, x, y, z);
#pragma unroll
        for (int n = 1; n < TILE_DEPTH; n++)
            sums[n - 1] = sums[n];
        sums[TILE_DEPTH - 1] = sum;
    }
}

template <bool UPRIGHT>
static __global__ void __launch_bounds__(THREADS, BLOCKS_PER_PROCESSOR)
    cone_kernel(const __grid_constant__ cone_job job)
{
    __shared__ float2 cells[CELLS];
    __shared__ planned_pass plan[PASSES_AT_ONCE];
    const int first[3] = {(int)blockIdx.y * TILE_WIDTH, (int)blockIdx.x * TILE_WIDTH,
                          (int)blockIdx.z * TILE_DEPTH};
    const int x = threadIdx.x / 64 * 4 + threadIdx.x % 4, y = threadIdx.x / 4 % 16;
    const bool inside = first[0] + x < job.size[0] && first[1] + y < job.size[1];
    const int slices = inside ? job.size[2] - first[2] : 0;
    float *voxels = job.volume + first[2] +
                    ((int64_t)(first[0] + x) * job.size[1] + first[1] + y) * job.size[2];
    float sums[TILE_DEPTH];

#pragma unroll
    for (int z = 0; z < TILE_DEPTH; z++)
        sums[z] = z < slices ? voxels[z] : 0;
    for (int done = 0; done < job.passes; done += PASSES_AT_ONCE) {
        const int count = min(PASSES_AT_ONCE, job.passes - done);

        __syncthreads();
        if (threadIdx.x < count)
            plan[threadIdx.x] = plan_pass(job, done + threadIdx.x, first);
        for (int n = 0; n < count; n++) {
            __syncthreads();
            if (plan[n].pitch_bytes) {
                copy_window(job, plan[n], (char *)cells);
                __syncthreads();
                add_window<UPRIGHT>(plan[n], (const char *)cells, x, y, sums);
            } else if (plan[n].window.columns != CONE_WINDOW_MISSED) {
                add_directly(job, plan[n], x, y, sums);
            }
        }
    }
#pragma unroll
    for (int z = 0; z < TILE_DEPTH; z++)
        if (z < slices)
            voxels[z] = sums[z];
}

int cone_backproject_cuda(const cone_job *job, struct error *err)
{
    /* With z slowest, the blocks that run together read the same rows of each view. */
    const dim3 blocks(divide_up(job->size[1], TILE_WIDTH), divide_up(job->size[0], TILE_WIDTH),
                      divide_up(job->size[2], TILE_DEPTH));

    if (job->upright)
        cone_kernel<true><<<blocks, THREADS>>>(*job);
    else
        cone_kernel<false><<<blocks, THREADS>>>(*job);
    return cuda_check_launch("cone-beam backprojection", err);
}
