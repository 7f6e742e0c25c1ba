/* The second step of back projection: each column of voxels adds up the samples that touch it, in
 * the order of their chords. A block first lists the samples for a tile of columns, with a thread
 * for each column and view, and then streams through them. */
#include "projectors/sheets/cuda.cuh"

enum {
    TILE_SIDE = 4,
    TILE_COLUMNS = TILE_SIDE * TILE_SIDE,
    LISTING_THREADS = TILE_COLUMNS * SHEET_BATCH_VIEWS,
    MAX_THREADS = 512,
    LIST_LENGTH = 64, /* longer lists take several rounds */
    LOADS = 8,
};

struct __align__(8) contribution
{
    uint32_t sample; /* in the store */
    float weight;
};

/* -1 outside the grid. */
static __device__ int column_of_tile(const grid &grid, int n)
{
    const int x = blockIdx.y * TILE_SIDE + n / TILE_SIDE,
              y = blockIdx.x * TILE_SIDE + n % TILE_SIDE;

    return x < grid.size[0] && y < grid.size[1] ? x * grid.size[1] + y : -1;
}

static __device__ contribution contribution_of(const sheet_geometry &geometry, sheet_batch batch,
                                               int n, int column)
{
    const sheet_chord chord = sheet_chord_of(&geometry, batch.views, batch.begin + n);
    const int x = column / geometry.grid.size[1], y = column % geometry.grid.size[1];
    const int sample = ((chord.axis == 0 ? x : y) - chord.first) * chord.direction;

    if (sample < 0 || sample >= chord.samples)
        return {0, 0};
    const sheet_columns columns = sheet_columns_of(&geometry.grid, &chord, sample);
    return {(uint32_t)n * geometry.most_samples + sample,
            (columns.index[0] == column ? columns.weight[0] : 0) +
                (columns.index[1] == column ? columns.weight[1] : 0)};
}

static __device__ void add_list(const contribution *list, int length, const float4 *quad, int quads,
                                int rows, float *voxels)
{
    float sum[4] = {}, old[4];

#pragma unroll
    for (int n = 0; n < 4; n++)
        old[n] = n < rows ? voxels[n] : 0;
    for (int i = 0; i < length; i += LOADS) {
        float weight[LOADS];
        float4 value[LOADS];

#pragma unroll
        for (int n = 0; n < LOADS; n++) {
            const contribution next = list[i + n];
            weight[n] = i + n < length ? next.weight : 0;
            value[n] = weight[n] > 0 ? __ldg(quad + (size_t)next.sample * quads) : float4{};
        }
#pragma unroll
        for (int n = 0; n < LOADS; n++) {
            sum[0] += weight[n] * value[n].x;
            sum[1] += weight[n] * value[n].y;
            sum[2] += weight[n] * value[n].z;
            sum[3] += weight[n] * value[n].w;
        }
    }
#pragma unroll
    for (int n = 0; n < 4; n++)
        if (n < rows)
            voxels[n] = old[n] + sum[n];
}

static __global__ void __launch_bounds__(MAX_THREADS)
    gather_kernel(const __grid_constant__ sheet_geometry geometry, sheet_batch batch,
                  sheet_store store, int views, float *image)
{
    __shared__ contribution lists[TILE_COLUMNS][LIST_LENGTH + 2];
    __shared__ int lengths[TILE_COLUMNS];
    const grid &grid = geometry.grid;
    const int own = threadIdx.x / SHEET_BATCH_VIEWS, view = threadIdx.x % SHEET_BATCH_VIEWS;
    const int column = own < TILE_COLUMNS ? column_of_tile(grid, own) : -1;
    const int2 touched = column >= 0 && view < views
                             ? store.touched[(int64_t)view * grid.size[0] * grid.size[1] + column]
                             : int2{};

    /* This thread lists chords `n` to touched.x - 1, from place `place` on. */
    int n = touched.x > 0 ? batch.end - batch.begin - touched.y : 0, end = touched.x - n;
    for (int apart = 1; apart < SHEET_BATCH_VIEWS; apart *= 2) {
        const int before = __shfl_up_sync(~0u, end, apart, SHEET_BATCH_VIEWS);
        end += view >= apart ? before : 0;
    }
    int place = end - (touched.x - n);
    if (own < TILE_COLUMNS && view == SHEET_BATCH_VIEWS - 1)
        lengths[own] = end;

    for (int done = 0; __syncthreads_or(place < end); done += LIST_LENGTH) {
        for (; place < min(end, done + LIST_LENGTH); place++, n++)
            lists[own][place - done] = contribution_of(geometry, batch, n, column);
        __syncthreads();
        for (int item = threadIdx.x; item < TILE_COLUMNS * store.quads; item += blockDim.x) {
            const int list = item / store.quads, quad = item % store.quads;
            const int length = min(lengths[list] - done, LIST_LENGTH);

            if (length > 0)
                add_list(lists[list], length, store.sheets + quad, store.quads,
                         grid.size[2] - 4 * quad,
                         image + (int64_t)column_of_tile(grid, list) * grid.size[2] + 4 * quad);
        }
    }
}

int sheet_cuda_gather(const sheet_geometry *geometry, sheet_batch batch, sheet_store store,
                      float *image, error *err)
{
    const int bins = geometry->tangential_bins;
    const int views = (batch.end - 1) / bins - batch.begin / bins + 1;
    const dim3 tiles((unsigned)divide_up(geometry->grid.size[1], TILE_SIDE),
                     (unsigned)divide_up(geometry->grid.size[0], TILE_SIDE));
    const int threads = max_int(LISTING_THREADS, min_int(TILE_COLUMNS * store.quads, MAX_THREADS));

    gather_kernel<<<tiles, threads>>>(*geometry, batch, store, views, image);
    return cuda_check_launch("gathering sheets", err);
}
