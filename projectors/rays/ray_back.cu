/* Back projection is limited by how many 32-byte sectors of the sums its atomic additions touch.
 * A thread traces one ray, and two things spare sectors:
 *
 * - Rays of a block that run together, like those of a sinogram's chord, first meet in a window in
 *   shared memory that follows them through the planes.
 * - Other rays are added by pairs of threads, each pair to two neighbouring voxels at a time.
 *
 * Both add exactly the integers that joseph_spread would. */
#include "core/cuda.cuh"
#include "projectors/rays/ray_cuda.h"

enum {
    THREADS = 256,
    WINDOW_CELLS = 2048,
    WINDOW_COLUMNS = 4,   /* along u; each column spans the grid along v */
    BUNDLE_MIN_RAYS = 64, /* fewer do not repay the window */
    MAX_STAGED_BINS = 47, /* with the window, 64 KB */
};

static constexpr unsigned whole_warp = ~0u;

/* Shared memory adds only 32-bit integers natively. */
struct window {
    uint32_t low[WINDOW_CELLS], high[WINDOW_CELLS];
};

/* A ray and what it carries. */
template <ray_form form> struct source {
    ray_line line;
    accumulator_scale scale;
    float units;         /* unless a sinogram */
    const float *values; /* of a sinogram */

    __device__ float units_in(int plane) const
    {
        if (form == RAY_SINOGRAM)
            return joseph_bins_units(&line.ray, &line.kernel, line.bins, values, scale, plane);
        if (form == RAY_EVENT)
            return units *
                   joseph_tof_weight(&line.ray, &line.kernel, line.bins.first_centre_mm, plane);
        return units;
    }
};

static __device__ bool has_planes(const joseph_ray &ray)
{
    return ray.first <= ray.last;
}

static __device__ void drop_planes(joseph_ray *ray)
{
    ray->last = ray->first - 1;
}

static __device__ float corner_units(const joseph_cell &cell, int i, int j, float units)
{
    return cell.u_inside[i] && cell.v_inside[j] ? units * cell.u_weight[i] * cell.v_weight[j] : 0;
}

static __device__ void add_unless_zero(int64_t *sum, float units)
{
    if (units != 0)
        accumulator_add(sum, units);
}

template <ray_form form>
static __device__ void spread_in_pairs(const source<form> &from, int64_t *sums)
{
    const joseph_ray &ray = from.line.ray;
    const bool odd = threadIdx.x % 2;

    for (int plane = ray.first; __any_sync(whole_warp, plane <= ray.last); plane++) {
        const float units = plane <= ray.last ? from.units_in(plane) : 0;
        /* A thread that has no plane only helps, and its ray may hold NaN. */
        const joseph_cell cell = plane <= ray.last ? joseph_cell_of(&ray, plane) : joseph_cell{};

        /* The even thread adds to both rays' lower voxels along v, the odd one to their upper. */
        for (int i = 0; i < 2; i++) {
            const float lower = corner_units(cell, i, 0, units),
                        upper = corner_units(cell, i, 1, units);
            const float own = odd ? upper : lower;
            const float other = __shfl_xor_sync(whole_warp, odd ? lower : upper, 1);
            const int64_t own_index = joseph_corner(&ray, &cell, i, odd);
            const int64_t other_index =
                __shfl_xor_sync(whole_warp, joseph_corner(&ray, &cell, i, !odd), 1);

            add_unless_zero(sums + (odd ? other_index : own_index), odd ? other : own);
            add_unless_zero(sums + (odd ? own_index : other_index), odd ? own : other);
        }
    }
}

static __device__ int first_column(const joseph_ray &leader, int plane)
{
    return __float2int_rd(leader.u.at_zero + (float)plane * leader.u.slope) - 1;
}

/* Whether a ray stays within the leader's window: less than a voxel from it along u. */
static __device__ bool follows(const joseph_ray &ray, const joseph_ray &leader)
{
    const float at_zero = ray.u.at_zero - leader.u.at_zero, slope = ray.u.slope - leader.u.slope;
    const float rounding = 1e-6f * (fabsf(ray.u.at_zero) + (float)ray.u.size);

    return has_planes(ray) && has_planes(leader) && ray.axis == leader.axis &&
           fabsf(at_zero + (float)ray.first * slope) < 0.99f - rounding &&
           fabsf(at_zero + (float)ray.last * slope) < 0.99f - rounding;
}

static __device__ void window_add(window *cells, int cell, float units)
{
    const uint64_t amount = (uint64_t)llrintf(units);
    const uint32_t low = (uint32_t)amount, before = atomicAdd(&cells->low[cell], low);

    atomicAdd(&cells->high[cell], (uint32_t)(amount >> 32) + (before + low < low));
}

/* Moves the window's planes, from `start` on, to the sums. A warp takes a column. */
static __device__ void window_flush(window *cells, const joseph_ray &leader, int start, int planes,
                                    int64_t *sums)
{
    for (int column = threadIdx.x / 32; column < planes * WINDOW_COLUMNS; column += THREADS / 32) {
        const int plane = start + column / WINDOW_COLUMNS;
        const int u = first_column(leader, plane) + column % WINDOW_COLUMNS;
        const int64_t index = (int64_t)plane * leader.plane_stride + (int64_t)u * leader.u.stride;

        for (int v = threadIdx.x % 32; v < leader.v.size; v += 32) {
            const int cell = column * leader.v.size + v;
            const uint64_t amount = (uint64_t)cells->high[cell] << 32 | cells->low[cell];
            if (amount != 0) {
                atomic_add_int64(&sums[index + (int64_t)v * leader.v.stride], (int64_t)amount);
                cells->low[cell] = cells->high[cell] = 0;
            }
        }
    }
}

/* Only members add; the whole block takes part. The leader's planes span all of theirs. */
template <ray_form form>
static __device__ void spread_in_window(const source<form> &from, bool member,
                                        const joseph_ray &leader, int64_t *sums)
{
    __shared__ window cells;
    const joseph_ray &ray = from.line.ray;
    const int planes = WINDOW_CELLS / (WINDOW_COLUMNS * leader.v.size);

    for (int cell = threadIdx.x; cell < WINDOW_CELLS; cell += THREADS)
        cells.low[cell] = cells.high[cell] = 0;
    for (int start = leader.first; start <= leader.last; start += planes) {
        const int last = member ? min(start + planes - 1, ray.last) : -1;

        __syncthreads();
        for (int plane = max(start, ray.first); plane <= last; plane++) {
            const float units = from.units_in(plane);
            const joseph_cell cell = joseph_cell_of(&ray, plane);
            const int column =
                (plane - start) * WINDOW_COLUMNS + cell.u - first_column(leader, plane);

            for (int i = 0; i < 2; i++)
                for (int j = 0; j < 2; j++)
                    if (cell.u_inside[i] && cell.v_inside[j])
                        window_add(&cells, (column + i) * ray.v.size + cell.v + j,
                                   corner_units(cell, i, j, units));
        }
        __syncthreads();
        window_flush(&cells, leader, start, planes, sums);
    }
}

/* Spreads the rays that run along with the block's middle one, if they are many, and drops them. */
template <ray_form form> static __device__ void spread_bundle(source<form> *from, int64_t *sums)
{
    __shared__ joseph_ray leader;
    __shared__ int first, last;
    joseph_ray *ray = &from->line.ray;

    if (threadIdx.x == THREADS / 2) {
        leader = *ray;
        first = ray->first;
        last = ray->last;
    }
    __syncthreads();

    joseph_ray own_leader = leader;
    const bool member = follows(*ray, own_leader) && WINDOW_COLUMNS * ray->v.size <= WINDOW_CELLS;
    if (__syncthreads_count(member) < BUNDLE_MIN_RAYS)
        return;
    if (member) {
        atomicMin(&first, ray->first);
        atomicMax(&last, ray->last);
    }
    __syncthreads();
    own_leader.first = first;
    own_leader.last = last;
    spread_in_window(*from, member, own_leader, sums);
    if (member)
        drop_planes(ray);
}

/* Threads that each read their own line's bins would each need a transaction of their own. */
static __device__ const float *stage_bins(const rays &lines, const float *values)
{
    extern __shared__ float staged[];
    const int bins = lines.tof.bins;
    const int64_t first = (int64_t)blockIdx.x * THREADS * bins;
    const int count = (int)min_int64(THREADS * bins, lines.count * bins - first);

    if (bins > MAX_STAGED_BINS)
        return values + first + threadIdx.x * bins;
    for (int n = threadIdx.x; n < count; n += THREADS)
        staged[n] = values[first + n];
    __syncthreads();
    return staged + threadIdx.x * bins;
}

template <ray_form form>
static __global__ void __launch_bounds__(THREADS)
    ray_back_kernel(const __grid_constant__ ray_job job, const float *values,
                    const accumulator into)
{
    const int64_t thread = (int64_t)blockIdx.x * THREADS + threadIdx.x;
    const int64_t i = min_int64(thread, job.rays.count - 1);
    source<form> from = {ray_line_of(&job, form, i), *into.scale, 0, nullptr};
    joseph_ray *ray = &from.line.ray;

    if (thread != i)
        drop_planes(ray);
    if (form == RAY_SINOGRAM)
        from.values = stage_bins(job.rays, values);
    else
        from.units = accumulator_units(from.scale, values[i]) * ray->step_mm;
    *ray = ray_weighted_part(&from.line, form);
    if (form != RAY_EVENT)
        spread_bundle(&from, into.sums);
    spread_in_pairs(from, into.sums);
}

int ray_back_cuda(const ray_job *job, const float *values, const accumulator *into,
                  struct error *err)
{
    const char *const what = "back-projecting rays";
    const int bins = job->rays.tof.bins;
    const bool staged = job->form == RAY_SINOGRAM && bins <= MAX_STAGED_BINS;
    const int shared_bytes = staged ? THREADS * bins * (int)sizeof(float) : 0;
    const auto kernel = job->form == RAY_PLAIN   ? ray_back_kernel<RAY_PLAIN>
                        : job->form == RAY_EVENT ? ray_back_kernel<RAY_EVENT>
                                                 : ray_back_kernel<RAY_SINOGRAM>;

    if (staged &&
        cuda_check(cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize,
                                        THREADS * MAX_STAGED_BINS * (int)sizeof(float)),
                   what, err))
        return -1;
    kernel<<<(unsigned)divide_up(job->rays.count, THREADS), THREADS, shared_bytes>>>(*job, values,
                                                                                     *into);
    return cuda_check_launch(what, err);
}
