/* A tile in shared memory, and how a warp's events sample it without any bank conflict.
 *
 * The bank of a voxel is set by its plane and by the parities of its u and v: 8 x 2 x 2 banks. Each
 * lane takes the eight planes in an order of its own, and the two voxels around a position not as
 * near and far, but as even and odd. So at every access the 32 lanes are in 32 different banks,
 * whatever their events are. */
#ifndef PETRECON_PROJECTORS_SLAB_TILE_CUH
#define PETRECON_PROJECTORS_SLAB_TILE_CUH

#include "core/cuda.cuh"
#include "projectors/slabs.h"

#define DEVICE_INLINE static __device__ __forceinline__

enum {
    TILE_THREADS = 1024,
    WARP = 32,
    /* A voxel lies at plane * 4 + u % 2 * U_PARITY_BYTES + v * V_BYTES + u / 2 * the pitch. */
    U_PARITY_BYTES = 32,
    V_BYTES = 64,
};

#define WHOLE_WARP 0xffffffffU
/* Floats from here on are two apart: adding it rounds to an even number, which the bits count. */
#define EVEN_FLOATS 16777216.0f
#define EVEN_FLOATS_BITS 0x4b800000U

extern __shared__ uint4 tile_quads[];

/* Calls work(job) for job after job, in whichever block is free; the block is in step around it. */
template <typename Work>
DEVICE_INLINE void for_each_job(const slabs &slabs, const slab_batch &batch, Work work)
{
    __shared__ uint32_t taken;
    const uint32_t jobs = batch.counts->jobs;

    for (;;) {
        /* Every block draws once in vain, and the last such draw wraps the counter to 0. */
        if (threadIdx.x == 0)
            taken = atomicInc(slabs.cuda_next_job, jobs + gridDim.x - 1);
        __syncthreads();
        if (taken >= jobs)
            return;
        work(slab_job(batch.jobs[taken]));
        __syncthreads();
    }
}

/* Calls work(quad, index, planes) for the block's share of the tile. A quad is four planes of one
 * u and v; `index` is its first voxel's in the image, and `planes` of it lie within the grid. */
template <typename Work>
DEVICE_INLINE void for_each_quad(const slab_axis &axis, slab_job job, Work work)
{
    const slab_across *across = axis.across;
    const int columns = across[1].tile, cells = across[0].tile / 2 * columns;
    const int plane = job.first_plane + threadIdx.x % 2 * 4;
    const int row_step = TILE_THREADS / 4 / columns, column_step = TILE_THREADS / 4 % columns;
    int row = threadIdx.x / 4 / columns, column = threadIdx.x / 4 % columns;

#pragma unroll 4
    for (int quad = threadIdx.x; quad < 4 * cells; quad += TILE_THREADS) {
        const int u = job.origin[0] + 2 * row + threadIdx.x / 2 % 2, v = job.origin[1] + column;
        const bool inside =
            (unsigned)u < (unsigned)across[0].size && (unsigned)v < (unsigned)across[1].size;

        work(tile_quads[quad],
             inside ? plane * axis.stride + u * across[0].stride + v * across[1].stride : 0,
             inside ? axis.planes - plane : 0);
        column += column_step;
        row += row_step + (column >= columns);
        column -= column >= columns ? columns : 0;
    }
}

/* What a lane needs to sample a job's tile. */
struct lane_view {
    float plane[SLAB_PLANES];         /* within the slab, in the lane's order */
    uint32_t address[SLAB_PLANES][2]; /* for an even and an odd u */
    uint32_t pitch;
    float u_origin, v_origin, first_plane;
};

DEVICE_INLINE lane_view view_of(const slab_axis &axis, slab_job job)
{
    /* Half the lanes shift u by one, which swaps their even and odd; likewise v. */
    const uint32_t u_shift = threadIdx.x / 8 % 2, v_shift = threadIdx.x / 16 % 2;
    lane_view view;

    view.pitch = axis.across[1].tile * V_BYTES;
    view.u_origin = (float)(job.origin[0] - (int)u_shift);
    view.v_origin = (float)(job.origin[1] - (int)v_shift);
    view.first_plane = job.first_plane;
#pragma unroll
    for (int k = 0; k < SLAB_PLANES; k++) {
        const uint32_t plane = (threadIdx.x ^ k) % SLAB_PLANES;
        const uint32_t start = (uint32_t)__cvta_generic_to_shared(tile_quads) + 4 * plane -
                               v_shift * V_BYTES - EVEN_FLOATS_BITS * (view.pitch + 2 * V_BYTES);
        view.plane[k] = (float)plane;
        view.address[k][0] = start + u_shift * (U_PARITY_BYTES - view.pitch);
        view.address[k][1] = start + (1 - u_shift) * U_PARITY_BYTES;
        /* Keeps them in registers: the compiler would rather make them anew for each sample. */
        asm volatile("" : "+f"(view.plane[k]), "+r"(view.address[k][0]), "+r"(view.address[k][1]));
    }
    return view;
}

/* An event in a slab, from the slab's first plane and the tile's origin. */
struct visit {
    float u, u_slope, v, v_slope;
    float distance_mm, step_mm; /* from the centre of its TOF bin, and between planes */
    float first, last;
};

DEVICE_INLINE visit visit_of(const slab_axis &axis, const lane_view &view, slab_line line,
                             slab_window window, int first_plane)
{
    const float step_mm = slab_step_mm(&axis, line);

    return {fmaf(view.first_plane, line.u_slope, line.u_at_zero) - view.u_origin,
            line.u_slope,
            fmaf(view.first_plane, line.v_slope, line.v_at_zero) - view.v_origin,
            line.v_slope,
            (view.first_plane - window.centre) * step_mm,
            step_mm,
            (float)((int)window.first - first_plane),
            (float)((int)window.last - first_plane)};
}

struct voxel_pair {
    uint32_t even, odd; /* halved and rounded down, plus EVEN_FLOATS_BITS */
    float even_share;
};

DEVICE_INLINE voxel_pair pair_around(float position)
{
    const float below = __fadd_rd(position, EVEN_FLOATS);

    return {__float_as_uint(__fadd_rn(position, EVEN_FLOATS)), __float_as_uint(below),
            fabsf(position - (below - (EVEN_FLOATS - 1)))};
}

struct tile_sample {
    uint32_t address[2][2]; /* [u][v], even before odd */
    float u_share, v_share; /* of the even ones */
    float weight;           /* 0 outside the event's window */
};

/* With WHOLE, the window is known to cover the slab. */
template <slab_weight_form FORM, bool WHOLE>
DEVICE_INLINE tile_sample sample_of(const slab_weight &weight, const lane_view &view,
                                    const visit &event, int k)
{
    const float plane =
        WHOLE ? view.plane[k] : fminf(fmaxf(view.plane[k], event.first), event.last);
    const voxel_pair u = pair_around(fmaf(plane, event.u_slope, event.u));
    const voxel_pair v = pair_around(fmaf(plane, event.v_slope, event.v));
    const uint32_t even = u.even * view.pitch + view.address[k][0];
    const uint32_t odd = u.odd * view.pitch + view.address[k][1];
    const float tof = slab_weight_at(FORM, &weight, fmaf(plane, event.step_mm, event.distance_mm));

    return {{{v.even * (2 * V_BYTES) + even, v.odd * (2 * V_BYTES) + even + V_BYTES},
             {v.even * (2 * V_BYTES) + odd, v.odd * (2 * V_BYTES) + odd + V_BYTES}},
            u.even_share,
            v.even_share,
            WHOLE || plane == view.plane[k] ? tof : 0};
}

/* Calls work(i, event, whole) for each of a job's events that is in its slab and that wanted(i)
 * accepts. `whole` is the same throughout a warp. */
template <typename Wanted, typename Work>
DEVICE_INLINE void for_each_visit(const slab_axis &axis, const slab_batch &batch, slab_job job,
                                  const lane_view &view, Wanted wanted, Work work)
{
    const uint32_t end = job.first + job.count;

    /* Starting at a multiple of a warp keeps the accesses aligned. */
    for (uint32_t i = job.first / WARP * WARP + threadIdx.x; i / WARP * WARP < end;
         i += TILE_THREADS) {
        const uint32_t own = min(max(i, (uint32_t)job.first), end - 1);
        const visit event =
            visit_of(axis, view, batch.lines[own], batch.windows[own], job.first_plane);
        const bool active = wanted(own) && own == i && event.last >= 0;
        const bool whole =
            __all_sync(WHOLE_WARP, !active || (event.first <= 0 && event.last >= SLAB_PLANES - 1));

        if (active)
            work(i, event, whole);
    }
}

/* For an event that takes no tile. A warp calls work(index, weight) for each voxel that it touches;
 * two lanes share a sample, so that their accesses are neighbours in memory. */
template <slab_weight_form FORM, typename Work>
DEVICE_INLINE void trace_with_warp(const slab_layout &layout, slab_line line, slab_window window,
                                   Work work)
{
    const slab_axis &axis = layout.axes[window.axis];
    const slab_across u_side = axis.across[0], v_side = axis.across[1];
    const float step_mm = slab_step_mm(&axis, line);
    const int far = threadIdx.x % 2;

    for (int plane = window.first + threadIdx.x % WARP / 2; plane <= (int)window.last;
         plane += WARP / 2) {
        const float u = line.u_at_zero + (float)plane * line.u_slope, u_floor = floorf(u);
        const float v = line.v_at_zero + (float)plane * line.v_slope, v_floor = floorf(v);
        const int near_u = (int)u_floor, own_v = (int)v_floor + far;
        const float weight =
            step_mm * (far ? v - v_floor : 1 - (v - v_floor)) *
            slab_weight_at(FORM, &layout.weight, ((float)plane - window.centre) * step_mm);
        const int index = plane * axis.stride + near_u * u_side.stride + own_v * v_side.stride;

        if ((unsigned)own_v >= (unsigned)v_side.size)
            continue;
        if ((unsigned)near_u < (unsigned)u_side.size)
            work(index, weight * (1 - (u - u_floor)));
        if ((unsigned)near_u + 1 < (unsigned)u_side.size)
            work(index + u_side.stride, weight * (u - u_floor));
    }
}

/* One block for each multiprocessor, with room for a tile. */
template <typename... Parameters, typename... Arguments>
static int launch_on_tiles(void (*kernel)(Parameters...), const slabs &slabs, struct error *err,
                           Arguments... arguments)
{
    const int bytes = slabs.layout.tile_voxels * (int)sizeof(float);

    if (cuda_check(cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, bytes),
                   "reserving shared memory", err))
        return -1;
    kernel<<<slabs.processors, TILE_THREADS, bytes>>>(slabs, arguments...);
    return cuda_check_launch("projecting events", err);
}

/* The instance of a template that suits the weight. */
/* NOLINTBEGIN(bugprone-macro-parentheses): a template's name cannot be in parentheses */
#define FOR_WEIGHT(function, weight)                                                               \
    ((weight).form == SLAB_WEIGHT_FITTED ? function<SLAB_WEIGHT_FITTED>                            \
     : (weight).form == SLAB_WEIGHT_FLAT ? function<SLAB_WEIGHT_FLAT>                              \
                                         : function<SLAB_WEIGHT_EXACT>)
/* NOLINTEND(bugprone-macro-parentheses) */

#endif
