/* Back projection is limited by how many 32-byte sectors of the sums its atomic additions touch.
 * A thread traces one ray, and two things spare sectors:
 *
 * - Rays of a block that run together first meet in a window in shared memory that follows them
 *   through the planes. Those of a sinogram's chord do so as they come; events are sorted for it.
 * - Other rays are added by pairs of threads, each pair to two neighbouring voxels at a time.
 *
 * Both add exactly the integers that joseph_spread would. */
#include "projectors/rays/ray_cuda.h"
#include "projectors/rays/ray_sort.cuh"
#include "projectors/rays/ray_trace.h"

#include <climits>

enum {
    THREADS = 256,
    BUNDLE_MIN_RAYS = 32, /* fewer do not repay the window */
    MAX_STAGED_BINS = 47, /* with the window, 64 KB */
};

static constexpr unsigned whole_warp = ~0u;

/* Shared memory adds only 32-bit integers natively. */
template <ray_form form> struct window {
    /* How many voxels a ray may stray from the guide. */
    static constexpr int reach = form == RAY_EVENT ? 22 : 1;
    static constexpr int size = form == RAY_EVENT ? 4096 : 2048;
    uint32_t low[size], high[size];
};

/* Whole numbers from `low` to `high`. */
struct span {
    int low, high;

    __device__ int count() const
    {
        return high - low + 1;
    }
};

/* The planes of some rays, and the voxels that they touch there, counted from a guide's. */
struct bundle {
    joseph_ray guide;
    span planes, u, v;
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

template <ray_form form> static __device__ void spread_in_pairs(ray_source *from, int64_t *sums)
{
    const joseph_ray &ray = from->line.ray;
    const bool odd = threadIdx.x % 2;

    for (int plane = ray.first; __any_sync(whole_warp, plane <= ray.last); plane++) {
        const float units = plane <= ray.last ? ray_source_units(from, form, plane) : 0;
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

static __device__ int guide_voxel(joseph_across guide, int plane)
{
    return __float2int_rd(ray_position(guide, (float)plane));
}

/* The voxels that a ray touches along one axis, counted from the guide's. */
static __device__ span span_beside(const joseph_ray &ray, joseph_across own, joseph_across guide)
{
    const float at_zero = own.at_zero - guide.at_zero, slope = own.slope - guide.slope;
    const float a = at_zero + (float)ray.first * slope, b = at_zero + (float)ray.last * slope;
    const float rounding =
        1e-6f * (fabsf(own.at_zero) + fabsf(guide.at_zero) + (float)own.size + fabsf(a) + fabsf(b));
    const int far = 1 << 20;

    return {joseph_clamp(floorf(fminf(a, b) - rounding), -far, far),
            1 - joseph_clamp(floorf(-fmaxf(a, b) - rounding), -far, far)};
}

static __device__ bool is_within(span voxels, int reach)
{
    return voxels.low >= -reach && voxels.high <= reach + 1;
}

/* The whole warp takes part. */
static __device__ void widen(span *all, span own, bool member)
{
    own = member ? own : span{INT_MAX, INT_MIN};
    for (int lanes = 16; lanes > 0; lanes /= 2) {
        own.low = min(own.low, __shfl_xor_sync(whole_warp, own.low, lanes));
        own.high = max(own.high, __shfl_xor_sync(whole_warp, own.high, lanes));
    }
    if (threadIdx.x % 32 == 0) {
        atomicMin(&all->low, own.low);
        atomicMax(&all->high, own.high);
    }
}

template <ray_form form>
static __device__ void window_add(window<form> *cells, int cell, float units)
{
    const uint64_t amount = (uint64_t)llrintf(units);
    const uint32_t low = (uint32_t)amount, before = atomicAdd(&cells->low[cell], low);

    atomicAdd(&cells->high[cell], (uint32_t)(amount >> 32) + (before + low < low));
}

/* Moves the window's planes, from `start` on, to the sums, and clears it. A warp takes a column. */
template <ray_form form>
static __device__ void window_flush(window<form> *cells, const bundle &rays, int start, int planes,
                                    int64_t *sums)
{
    const joseph_ray &guide = rays.guide;
    const int width = rays.u.count(), height = rays.v.count();
    const float per_column = 1 / (float)width;

    for (int column = threadIdx.x / 32; column < planes * width; column += THREADS / 32) {
        const int ahead = (int)(((float)column + 0.5f) * per_column), plane = start + ahead;
        const int u = guide_voxel(guide.u, plane) + rays.u.low + column - ahead * width;
        const int first_v = guide_voxel(guide.v, plane) + rays.v.low;
        const int64_t index = (int64_t)plane * guide.plane_stride + (int64_t)u * guide.u.stride;

        for (int n = threadIdx.x % 32; n < height; n += 32) {
            const int cell = column * height + n, v = first_v + n;
            const uint64_t amount = (uint64_t)cells->high[cell] << 32 | cells->low[cell];

            if (amount == 0)
                continue;
            cells->low[cell] = cells->high[cell] = 0;
            if ((unsigned)u < (unsigned)guide.u.size && (unsigned)v < (unsigned)guide.v.size)
                atomic_add_int64(&sums[index + (int64_t)v * guide.v.stride], (int64_t)amount);
        }
    }
}

/* Only members add; the whole block takes part. The window also has cells beside the grid. */
template <ray_form form>
static __device__ void spread_in_window(ray_source *from, bool member, const bundle &rays,
                                        window<form> *cells, int64_t *sums)
{
    const joseph_ray &ray = from->line.ray;
    const int width = rays.u.count(), height = rays.v.count();
    const int planes = window<form>::size / (width * height);

    for (int start = rays.planes.low; start <= rays.planes.high; start += planes) {
        const int last = member ? min(start + planes - 1, ray.last) : -1;

        __syncthreads();
        for (int plane = max(start, ray.first); plane <= last; plane++) {
            const float units = ray_source_units(from, form, plane);
            const joseph_cell cell = joseph_cell_of(&ray, plane);
            const int u = cell.u - guide_voxel(rays.guide.u, plane) - rays.u.low;
            const int v =
                cell.v - (form == RAY_EVENT ? guide_voxel(rays.guide.v, plane) : 0) - rays.v.low;
            const int first = ((plane - start) * width + u) * height + v;

            for (int i = 0; i < 2; i++)
                for (int j = 0; j < 2; j++)
                    window_add(cells, first + i * height + j,
                               units * cell.u_weight[i] * cell.v_weight[j]);
        }
        __syncthreads();
        window_flush(cells, rays, start, min(planes, rays.planes.high + 1 - start), sums);
    }
}

/* Spreads the rays that run along with the block's middle one, if they are many, and drops them. */
template <ray_form form> static __device__ void spread_bundle(ray_source *from, int64_t *sums)
{
    constexpr int reach = window<form>::reach;
    __shared__ window<form> cells;
    __shared__ bundle rays;
    joseph_ray *ray = &from->line.ray;

    if (threadIdx.x == THREADS / 2) {
        rays = {*ray, {INT_MAX, INT_MIN}, {INT_MAX, INT_MIN}, {INT_MAX, INT_MIN}};
        /* The lines of a chord fan out over all of v. */
        if (form != RAY_EVENT)
            rays.guide.v.at_zero = rays.guide.v.slope = 0;
    }
    __syncthreads();

    const span u = span_beside(*ray, ray->u, rays.guide.u),
               v = span_beside(*ray, ray->v, rays.guide.v);
    const bool member = has_planes(*ray) && has_planes(rays.guide) &&
                        ray->axis == rays.guide.axis && is_within(u, reach) &&
                        is_within(v, form == RAY_EVENT ? reach : window<form>::size);
    if (__syncthreads_count(member) < BUNDLE_MIN_RAYS)
        return;
    widen(&rays.planes, {ray->first, ray->last}, member);
    widen(&rays.u, u, member);
    widen(&rays.v, v, member);
    __syncthreads();

    const bundle own = rays;
    if (own.u.count() * own.v.count() > window<form>::size)
        return;
    for (int cell = threadIdx.x; cell < window<form>::size; cell += THREADS)
        cells.low[cell] = cells.high[cell] = 0;
    spread_in_window(from, member, own, &cells, sums);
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

/* Only events come in an order. */
template <ray_form form>
static __global__ void __launch_bounds__(THREADS, form == RAY_PLAIN ? 4 : 3)
    ray_back_kernel(const __grid_constant__ ray_job job, ray_batch batch, const float *values,
                    const accumulator into)
{
    const int64_t n = (int64_t)blockIdx.x * THREADS + threadIdx.x;
    const int64_t i = batch.line(min_int64(n, batch.count - 1));
    ray_source from = ray_source_of(
        &job, form, i, form == RAY_SINOGRAM ? stage_bins(job.rays, values) : values + i,
        *into.scale);

    if (n >= batch.count)
        drop_planes(&from.line.ray);
    spread_bundle<form>(&from, into.sums);
    spread_in_pairs<form>(&from, into.sums);
}

struct back_call {
    const ray_job *job;
    const float *values;
    const accumulator *into;
};

static int launch(const void *context, ray_batch batch, struct error *err)
{
    const char *const what = "back-projecting rays";
    const back_call *call = (const back_call *)context;
    const ray_job *job = call->job;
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
    kernel<<<(unsigned)divide_up(batch.count, THREADS), THREADS, shared_bytes>>>(
        *job, batch, call->values, *call->into);
    return cuda_check_launch(what, err);
}

int ray_back_cuda(const ray_job *job, const float *values, const accumulator *into,
                  struct error *err)
{
    const back_call call = {job, values, into};

    if (job->form == RAY_EVENT && job->rays.count >= RAY_SORT_FEWEST)
        return rays_launch_sorted(into->backend, job, launch, &call, err);
    return launch(&call, {0, job->rays.count, nullptr}, err);
}
