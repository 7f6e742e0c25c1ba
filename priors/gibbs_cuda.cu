/* A pass on CUDA: a tiled kernel for the usual 3 x 3 x 3 neighbourhood, and one for any other. */
#include "core/cuda.cuh"
#include "priors/gibbs_pass.h"

enum {
    THREADS = 128,
    TILE_ROWS = 4,    /* along y, for each thread */
    TILE_PLANES = 12, /* along x */
};

template <potential_kind KIND, gibbs_operation OPERATION>
static __global__ void __launch_bounds__(THREADS)
    list_kernel(const __grid_constant__ gibbs_pass pass)
{
    const neighbourhood &around = pass.neighbourhood;
    const int *size = around.grid.size;
    const int in_plane = blockIdx.x * THREADS + threadIdx.x;
    const int voxel[3] = {(int)blockIdx.y, in_plane / size[2], in_plane % size[2]};
    if (voxel[1] >= size[1])
        return;
    const int64_t j = grid_index(&around.grid, voxel[0], voxel[1], voxel[2]);
    const gibbs_voxel own = gibbs_load(OPERATION, &pass, j);
    gibbs_sums sums = {0, 0};

#pragma unroll 2
    for (int n = 0; n < around.count; n++) {
        const neighbour other = around.list[n];
        const bool inside = neighbour_is_inside(&around.grid, voxel, &other);
        const int64_t k = inside ? j + other.offset : j;
        float weight = (inside ? other.weight : 0) * pass.kappa[k];

        if (pass.bowsher.guide)
            weight *= bowsher_weight(&pass.bowsher, j, k);
        gibbs_add_pair(KIND, OPERATION, &pass, own, gibbs_load(OPERATION, &pass, k), weight, &sums);
    }
    gibbs_store(OPERATION, &pass, j, sums);
}

/* What a thread's rows see of one plane. Outside the grid, kappa is 0. */
struct window {
    gibbs_voxel voxels[TILE_ROWS + 2][3];
    float kappa[TILE_ROWS + 2][3];
};

/* A thread's rows in one plane, while their sums are being made. */
struct tile {
    gibbs_voxel voxels[TILE_ROWS];
    gibbs_sums sums[TILE_ROWS];
};

struct column {
    int y, z; /* of the first row */
};

template <gibbs_operation OPERATION>
static __device__ __forceinline__ window load_window(const gibbs_pass &pass, int x, column at)
{
    const grid *grid = &pass.neighbourhood.grid;
    window seen;

#pragma unroll
    for (int row = 0; row < TILE_ROWS + 2; row++) {
        const int y = at.y + row - 1, nearest_y = min(max(y, 0), grid->size[1] - 1);
        const int64_t index = grid_index(grid, x, 0, 0) + (nearest_y * grid->size[2] + at.z);
#pragma unroll
        for (int dz = -1; dz <= 1; dz++) {
            const bool in_row = dz < 0 ? at.z > 0 : dz == 0 || at.z + 1 < grid->size[2];
            seen.voxels[row][dz + 1] =
                in_row ? gibbs_load(OPERATION, &pass, index + dz) : gibbs_voxel{0, 0};
            seen.kappa[row][dz + 1] = in_row && y == nearest_y ? pass.kappa[index + dz] : 0;
        }
    }
    return seen;
}

template <gibbs_operation OPERATION>
static __device__ __forceinline__ tile start_tile(const gibbs_pass &pass, int x, column at)
{
    const grid *grid = &pass.neighbourhood.grid;
    const int64_t plane = grid_index(grid, min(x, grid->size[0] - 1), 0, 0);
    tile started = {};

#pragma unroll
    for (int row = 0; row < TILE_ROWS; row++) {
        const int y = min(at.y + row, grid->size[1] - 1);
        started.voxels[row] = gibbs_load(OPERATION, &pass, plane + (y * grid->size[2] + at.z));
    }
    return started;
}

/* Adds the pairs between a tile and the plane that lies DX from it. */
template <potential_kind KIND, gibbs_operation OPERATION, int DX>
static __device__ __forceinline__ void add_window(const gibbs_pass &pass, const window &seen,
                                                  tile &own)
{
#pragma unroll
    for (int row = 0; row < TILE_ROWS; row++) {
#pragma unroll
        for (int n = 0; n < 9; n++) {
            const int y = n / 3, z = n % 3;
            if (DX != 0 || n != 4)
                gibbs_add_pair(KIND, OPERATION, &pass, own.voxels[row], seen.voxels[row + y][z],
                               pass.neighbourhood.cube[DX + 1][y][z] * seen.kappa[row + y][z],
                               &own.sums[row]);
        }
    }
}

/* A thread walks along x. It reads each plane once, into registers, for the three that it touches:
 * an eighth of the loads that a thread for each voxel would make. */
template <potential_kind KIND, gibbs_operation OPERATION>
static __global__ void __launch_bounds__(THREADS, 4)
    cube_kernel(const __grid_constant__ gibbs_pass pass)
{
    const grid *grid = &pass.neighbourhood.grid;
    const int in_plane = blockIdx.x * THREADS + threadIdx.x;
    const column at = {in_plane / grid->size[2] * TILE_ROWS, in_plane % grid->size[2]};
    if (at.y >= grid->size[1])
        return;
    const int first = blockIdx.y * TILE_PLANES, end = min(first + TILE_PLANES, grid->size[0]);
    tile behind = {}, level = {};

    for (int x = first - 1; x <= end; x++) {
        tile ahead = start_tile<OPERATION>(pass, x + 1, at);

        if (x >= 0 && x < grid->size[0]) {
            const window seen = load_window<OPERATION>(pass, x, at);
            if (x > first)
                add_window<KIND, OPERATION, 1>(pass, seen, behind);
            if (x >= first && x < end)
                add_window<KIND, OPERATION, 0>(pass, seen, level);
            if (x + 1 < end)
                add_window<KIND, OPERATION, -1>(pass, seen, ahead);
        }
#pragma unroll
        for (int row = 0; row < TILE_ROWS; row++) {
            if (x > first && at.y + row < grid->size[1])
                gibbs_store(OPERATION, &pass, grid_index(grid, x - 1, at.y + row, at.z),
                            behind.sums[row]);
        }
        behind = level;
        level = ahead;
    }
}

template <potential_kind KIND, gibbs_operation OPERATION> static void launch(const gibbs_pass &pass)
{
    const int *size = pass.neighbourhood.grid.size;

    if (pass.neighbourhood.fits_cube && !pass.bowsher.guide) {
        const dim3 blocks(divide_up(divide_up(size[1], TILE_ROWS) * size[2], THREADS),
                          divide_up(size[0], TILE_PLANES));
        cube_kernel<KIND, OPERATION><<<blocks, THREADS>>>(pass);
    } else {
        const dim3 blocks(divide_up((int64_t)size[1] * size[2], THREADS), size[0]);
        list_kernel<KIND, OPERATION><<<blocks, THREADS>>>(pass);
    }
}

template <potential_kind KIND> static void launch_potential(const gibbs_pass &pass)
{
    switch (pass.operation) {
    case GIBBS_VALUE:
        return launch<KIND, GIBBS_VALUE>(pass);
    case GIBBS_GRADIENT:
        return launch<KIND, GIBBS_GRADIENT>(pass);
    case GIBBS_GRADIENT_AND_DIAGONAL:
        return launch<KIND, GIBBS_GRADIENT_AND_DIAGONAL>(pass);
    case GIBBS_HESSIAN_TIMES:
        return launch<KIND, GIBBS_HESSIAN_TIMES>(pass);
    }
}

int gibbs_pass_cuda(const struct gibbs_pass *pass, struct error *err)
{
#define LAUNCH(name)                                                                               \
    if (pass->potential == POTENTIAL_##name)                                                       \
        launch_potential<POTENTIAL_##name>(*pass);
    POTENTIAL_TABLE(LAUNCH)
    return cuda_check_launch("Gibbs penalty", err);
}
