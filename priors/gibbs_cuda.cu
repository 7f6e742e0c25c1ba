/* A pass on CUDA: a tiled kernel for the usual 3 x 3 x 3 neighbourhood, and one for any other. */
#include "core/cuda.cuh"
#include "priors/gibbs_pass.h"

enum {
    THREADS = 128,
    TILE_ROWS = 4,     /* along y, for each thread */
    BLOCK_PLANES = 15, /* along x */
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
    gibbs_store(OPERATION, &pass, j, pass.kappa[j], sums);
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

/* Where a thread works in every plane. */
struct column {
    int first;                  /* the index of its first voxel, within a plane */
    int rows_before, rows_from; /* how many the plane has before that voxel's, and from it on */
    bool has_z_before, has_z_after;
};

/* Leaves alone what lies outside the grid, which therefore stays 0. */
template <gibbs_operation OPERATION>
static __device__ __forceinline__ void load_window(const gibbs_pass &pass, int first, column at,
                                                   window &seen)
{
#pragma unroll
    for (int row = -1; row <= TILE_ROWS; row++) {
        const int index = first + row * pass.neighbourhood.grid.size[2];
        const bool has_row = row < 0 ? at.rows_before > 0 : row == 0 || row < at.rows_from;
#pragma unroll
        for (int dz = -1; dz <= 1; dz++) {
            if (has_row && (dz < 0 ? at.has_z_before : dz == 0 || at.has_z_after)) {
                seen.voxels[row + 1][dz + 1] = gibbs_load(OPERATION, &pass, (int64_t)index + dz);
                seen.kappa[row + 1][dz + 1] = pass.kappa[(int64_t)index + dz];
            }
        }
    }
}

template <gibbs_operation OPERATION>
static __device__ __forceinline__ tile start_tile(const gibbs_pass &pass, int first, int rows)
{
    tile started = {};

#pragma unroll
    for (int row = 0; row < TILE_ROWS; row++) {
        if (row < rows)
            started.voxels[row] =
                gibbs_load(OPERATION, &pass, first + row * pass.neighbourhood.grid.size[2]);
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
    const int *size = pass.neighbourhood.grid.size, plane_voxels = size[1] * size[2];
    const int in_plane = blockIdx.x * THREADS + threadIdx.x;
    const int y = in_plane / size[2] * TILE_ROWS, z = in_plane % size[2];
    if (y >= size[1])
        return;
    const column at = {y * size[2] + z, y, size[1] - y, z > 0, z + 1 < size[2]};
    const int first = blockIdx.y * BLOCK_PLANES, end = min(first + BLOCK_PLANES, size[0]);
    window seen = {};
    tile behind = {}, level = {};

    for (int x = first - 1; x <= end; x++) {
        const int index = x * plane_voxels + at.first;
        tile ahead =
            start_tile<OPERATION>(pass, index + plane_voxels, x + 1 < end ? at.rows_from : 0);
        float kappa_behind[TILE_ROWS];

#pragma unroll
        for (int row = 0; row < TILE_ROWS; row++)
            kappa_behind[row] = seen.kappa[row + 1][1];
        if (x >= 0 && x < size[0]) {
            load_window<OPERATION>(pass, index, at, seen);
            if (x > first)
                add_window<KIND, OPERATION, 1>(pass, seen, behind);
        }
#pragma unroll
        for (int row = 0; row < TILE_ROWS; row++) {
            if (x > first && row < at.rows_from)
                gibbs_store(OPERATION, &pass, index - plane_voxels + row * size[2],
                            kappa_behind[row], behind.sums[row]);
        }
        behind = level;
        if (x >= first && x < end)
            add_window<KIND, OPERATION, 0>(pass, seen, behind);
        level = ahead;
        if (x >= 0 && x + 1 < end)
            add_window<KIND, OPERATION, -1>(pass, seen, level);
    }
}

template <potential_kind KIND, gibbs_operation OPERATION> static void launch(const gibbs_pass &pass)
{
    const int *size = pass.neighbourhood.grid.size;
    const bool has_int_indices = (size[0] + 2LL) * (size[1] + TILE_ROWS) * size[2] <= INT32_MAX;

    if (pass.neighbourhood.fits_cube && !pass.bowsher.guide && has_int_indices) {
        const dim3 blocks(divide_up(divide_up(size[1], TILE_ROWS) * size[2], THREADS),
                          divide_up(size[0], BLOCK_PLANES));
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
