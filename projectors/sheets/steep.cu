/* Back projection of the lines in which z dominates, of which a long scanner has many.
 *
 * They are sampled as rays. But all those of a chord stay within a ribbon four voxels wide, so a
 * block sums a stretch of that ribbon in shared memory before it touches the image. The sums are
 * the low 32 bits of the accumulator's, in a coarser unit; a carry goes to the accumulator. */
#include "core/cuda.cuh"
#include "projectors/rays/sinogram_rays.h"

enum {
    THREADS = 1024,
    WARP = 32,
    WIDTH = 4,
    LEAST_PLANES = 5,
    MEAN_BITS = 23, /* of a value of average size, in the coarser unit */
};

/* The chord's voxel coordinate across is at_zero + plane * slope, with a slope of at most 1. */
struct ribbon {
    int axis;
    float at_zero, slope;
    int first_plane, planes; /* those of this block */
    int unit_bits;
    int *sums; /* [plane][across % WIDTH][z] */
};

static __device__ void place_ribbon(const grid &grid, const float xy_mm[4], ribbon *ribbon)
{
    const float x = (xy_mm[0] - grid.origin_mm[0]) / grid.voxel_mm[0];
    const float y = (xy_mm[1] - grid.origin_mm[1]) / grid.voxel_mm[1];
    const float along_x = (xy_mm[2] - xy_mm[0]) / grid.voxel_mm[0];
    const float along_y = (xy_mm[3] - xy_mm[1]) / grid.voxel_mm[1];

    ribbon->axis = fabsf(along_y) > fabsf(along_x);
    ribbon->slope = ribbon->axis ? along_x / along_y : along_x != 0 ? along_y / along_x : 0;
    ribbon->at_zero = ribbon->axis ? x - y * ribbon->slope : y - x * ribbon->slope;
}

static __device__ __noinline__ void add_to_voxel(const grid &grid, int axis, int plane, int across,
                                                 int z, int64_t units, int64_t *sums)
{
    const int x = axis ? across : plane, y = axis ? plane : across;

    if ((unsigned)x < (unsigned)grid.size[0] && (unsigned)y < (unsigned)grid.size[1])
        atomic_add_int64(sums + grid_index(&grid, x, y, z), units);
}

/* A sample belongs to the block that holds both planes around it. */
static __device__ void spread_ray(const grid &grid, const ribbon &ribbon, joseph_ray ray,
                                  float units, int64_t *sums)
{
    const joseph_across along = ribbon.axis ? ray.v : ray.u, across = ribbon.axis ? ray.u : ray.v;
    const float amount = ldexpf(units, -ribbon.unit_bits);
    const bool fits = fabsf(amount) >= 0x1p13f && fabsf(amount) < 0x1p30f;
    const int rows = grid.size[2];

    joseph_keep_near(&ray, {ribbon.planes - 1, 0, along.at_zero - (float)ribbon.first_plane - 0.5f,
                            along.slope});
    for (int z = ray.first; z <= ray.last; z++) {
        float plane_weight[2], across_weight[2];
        bool inside[2];
        const int plane = joseph_locate(along, z, plane_weight, inside);
        const int voxel = joseph_locate(across, z, across_weight, inside);

        if ((unsigned)(plane - ribbon.first_plane) >= (unsigned)ribbon.planes - 1)
            continue;
        if (!fits) {
            joseph_spread(&ray, z, units, sums);
            continue;
        }
#pragma unroll
        for (int corner = 0; corner < 4; corner++) {
            const int i = plane + corner / 2, j = voxel + corner % 2;
            const int part =
                __float2int_rn(amount * plane_weight[corner / 2] * across_weight[corner % 2]);
            const int old = atomicAdd(
                ribbon.sums + ((i - ribbon.first_plane) * WIDTH + (j & (WIDTH - 1))) * rows + z,
                part);
            const int sum = (int)((uint32_t)old + (uint32_t)part);

            if (((old ^ sum) & (part ^ sum)) < 0)
                add_to_voxel(grid, ribbon.axis, i, j, z,
                             (part > 0 ? 1 : -1) * (INT64_C(1) << (32 + ribbon.unit_bits)), sums);
        }
    }
}

static __device__ void flush(const grid &grid, const ribbon &ribbon, int64_t *sums)
{
    for (int n = threadIdx.x / WARP; n < ribbon.planes * WIDTH; n += THREADS / WARP) {
        const int plane = ribbon.first_plane + n / WIDTH;
        const int lowest = __float2int_rd(ribbon.at_zero + (float)plane * ribbon.slope - 1);
        const int across = lowest + ((n - lowest) & (WIDTH - 1));

        for (int z = threadIdx.x % WARP; z < grid.size[2]; z += WARP) {
            const int sum = ribbon.sums[n * grid.size[2] + z];
            if (sum != 0)
                add_to_voxel(grid, ribbon.axis, plane, across, z,
                             sum * (INT64_C(1) << ribbon.unit_bits), sums);
        }
    }
}

static __global__ void __launch_bounds__(THREADS)
    steep_kernel(const __grid_constant__ sinogram_rays rays, view_range views, int planes,
                 int unit_bits, const float *values, accumulator into)
{
    extern __shared__ int shared_sums[];
    const sinogram_lines &lines = rays.lines;
    const float *xy_mm = lines.chord_mm[view_range_chord(views, lines.tangential_bins, blockIdx.x)];
    const float steep_rise_mm = sinogram_steep_rise_mm(xy_mm);
    const accumulator_scale scale = *into.scale;
    ribbon ribbon = {0, 0, 0, (int)blockIdx.y * (planes - 1) - 1, planes, unit_bits, shared_sums};

    place_ribbon(rays.grid, xy_mm, &ribbon);
    for (int i = threadIdx.x; i < planes * WIDTH * rays.grid.size[2]; i += THREADS)
        shared_sums[i] = 0;
    __syncthreads();
    values += (int64_t)blockIdx.x * lines.planes;
    for (int plane = threadIdx.x; plane < lines.planes; plane += THREADS) {
        const float2 z_mm = __ldg((const float2 *)lines.plane_mm + plane);

        if (fabsf(z_mm.y - z_mm.x) >= steep_rise_mm && values[plane] != 0) {
            const joseph_ray ray =
                sinogram_ray_of(&rays.grid, lines.stop_radius_mm, xy_mm, lines.plane_mm[plane]);
            spread_ray(rays.grid, ribbon, ray,
                       accumulator_units(scale, values[plane]) * ray.step_mm, into.sums);
        }
    }
    __syncthreads();
    flush(rays.grid, ribbon, into.sums);
}

static int plane_bytes(const grid *grid)
{
    return WIDTH * grid->size[2] * (int)sizeof(int);
}

bool sinogram_steep_cuda_fits(const grid *grid, int shared_bytes)
{
    return shared_bytes / plane_bytes(grid) >= LEAST_PLANES;
}

int sinogram_steep_cuda_back(const sinogram_rays *rays, view_range views, int shared_bytes,
                             const float *values, const accumulator *into, error *err)
{
    const int chords = views.count * rays->lines.tangential_bins;
    const int cells = max_int(rays->grid.size[0], rays->grid.size[1]) + 1;
    const int planes = min_int(shared_bytes / plane_bytes(&rays->grid), cells + 1);
    const int bytes = planes * plane_bytes(&rays->grid);
    /* The accumulator's 2^62 units are shared among all values; a carry must fit in them. */
    const int mean_bits = 61 - ilogb((double)chords * rays->lines.planes);
    const int unit_bits = max_int(0, min_int(mean_bits - MEAN_BITS, 30));

    if (cuda_check(
            cudaFuncSetAttribute(steep_kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, bytes),
            "reserving shared memory", err))
        return -1;
    steep_kernel<<<dim3(chords, (unsigned)divide_up(cells, planes - 1)), THREADS, bytes>>>(
        *rays, views, planes, unit_bits, values, *into);
    return cuda_check_launch("back-projecting steep lines", err);
}
