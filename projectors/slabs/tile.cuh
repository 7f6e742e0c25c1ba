/* A tile in shared memory, and how a warp's events sample it without any bank conflict.
 *
 * The bank of a voxel is set by its plane and by the parities of its u and v: 8 x 2 x 2 banks. Each
 * lane takes the eight planes in an order of its own, and the two voxels around a position not as
 * near and far, but as even and odd. So at every access the 32 lanes are in 32 different banks,
 * whatever their events are. */
#pragma once

#include "core/cuda.cuh"
#include "projectors/slabs/slabs.h"

#include <type_traits>

#define DEVICE_INLINE static __device__ __forceinline__

enum {
    TILE_THREADS = 1024,
    WARP = 32,
    /* A voxel lies at plane * 4 + u % 2 * U_PARITY_BYTES + v * V_BYTES + u / 2 * the pitch. */
    U_PARITY_BYTES = 32,
    V_BYTES = 64,
};

#define WHOLE_WARP 0xffffffffU

/* A position in a tile is kept as a float from BASE to twice that, whose bits are a fixed-point
 * number. Adding TO_EVEN rounds it to an even number, which the sum's bits count. That constant is
 * such that all the other bits, times 2 * V_BYTES, fit in an instruction's address offset. */
template <slab_weight_form FORM> struct positions {
    static constexpr float BASE = SLAB_TILE_LIMIT(FORM), TO_EVEN = 0x1p25f - 2048 - BASE;
    static constexpr uint32_t BASE_BITS = BASE == 256 ? 0x43800000 : 0x43000000;
    static constexpr uint32_t TO_EVEN_BITS = 0x4c000000 - 1024;
    static constexpr uint32_t VOXEL = (1 << 23) / SLAB_TILE_LIMIT(FORM); /* in those bits */
    /* What is added to a sample's addresses for an even and an odd v. */
    static constexpr int EVEN_V_OFFSET = (int)(0 - TO_EVEN_BITS * (2 * V_BYTES)) - V_BYTES;
    static constexpr int ODD_V_OFFSET = -(int)(BASE_BITS / (VOXEL / V_BYTES)) - V_BYTES;
};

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
    float plane[SLAB_PLANES]; /* within the slab, in the lane's order */
    uint32_t even_row[SLAB_PLANES], pitch;
    float odd_row[SLAB_PLANES], half_pitch; /* subnormal, so that a result's bits are an address */
    float u_origin, v_origin, first_plane;
    uint32_t odd_bits; /* in its lower bits, where an odd voxel lies in its pair */
};

template <slab_weight_form FORM>
DEVICE_INLINE lane_view view_of(const slab_axis &axis, slab_job job)
{
    using format = positions<FORM>;
    /* Half the lanes shift u by one, which swaps their even and odd; likewise v. */
    const int u_shift = threadIdx.x / 8 % 2, v_shift = threadIdx.x / 16 % 2;
    const int pitch = axis.across[1].tile * V_BYTES;
    lane_view view;

    /* Were it a constant, the compiler would spend an instruction on each use. */
    view.odd_bits = format::VOXEL * (2 * (threadIdx.x + job.first) + 1);
    view.pitch = pitch;
    view.half_pitch = __int_as_float(pitch / 2);
    view.u_origin = (float)(job.origin[0] - u_shift) - format::BASE;
    view.v_origin = (float)(job.origin[1] - v_shift) - format::BASE;
    view.first_plane = job.first_plane;
#pragma unroll
    for (int k = 0; k < SLAB_PLANES; k++) {
        const int plane = (threadIdx.x ^ k) % SLAB_PLANES;
        const int start =
            (int)__cvta_generic_to_shared(tile_quads) + 4 * plane + (1 - v_shift) * V_BYTES;

        view.plane[k] = (float)plane;
        view.even_row[k] =
            start + u_shift * (U_PARITY_BYTES - pitch) - format::TO_EVEN_BITS * view.pitch;
        view.odd_row[k] = __int_as_float(start + (1 - u_shift) * U_PARITY_BYTES) -
                          (format::BASE + 1) * view.half_pitch;
        /* Keeps them in registers: the compiler would rather make them anew for each sample. */
        asm volatile("" : "+f"(view.plane[k]), "+r"(view.even_row[k]), "+f"(view.odd_row[k]));
    }
    return view;
}

/* An event in a slab, from the slab's first plane and the tile's origin. */
struct visit {
    float u, u_slope, v, v_slope;
    float distance_mm, step_mm; /* from the centre of its TOF bin, and between planes */
    int first, last;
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
            slab_first(window) - first_plane,
            slab_last(window) - first_plane};
}

struct voxel_pair {
    uint32_t half_even; /* plus TO_EVEN_BITS */
    float odd;          /* plus BASE */
    float even_share;
};

template <slab_weight_form FORM>
DEVICE_INLINE voxel_pair pair_around(const lane_view &view, float position)
{
    float odd;

    /* The third operand's bits choose between the second's and the first's. */
    asm("lop3.b32 %0, %1, %2, %3, 0xd8;"
        : "=f"(odd)
        : "f"(position), "r"(view.odd_bits), "n"(2 * positions<FORM>::VOXEL - 1));
    return {__float_as_uint(__fadd_rn(position, positions<FORM>::TO_EVEN)), odd,
            fabsf(position - odd)};
}

struct tile_sample {
    uint32_t even_v[2], odd_v[2]; /* addresses for an even and an odd u, without their offsets */
    float u_share, v_share;       /* of the even ones */
    float weight;                 /* 0 outside the event's window */
};

/* With WHOLE, the window is known to cover the slab. */
template <slab_weight_form FORM, bool WHOLE>
DEVICE_INLINE tile_sample sample_of(const slab_weight &weight, const lane_view &view,
                                    const visit &event, int k)
{
    const float plane =
        WHOLE ? view.plane[k] : fminf(fmaxf(view.plane[k], (float)event.first), (float)event.last);
    const voxel_pair u = pair_around<FORM>(view, fmaf(plane, event.u_slope, event.u));
    const voxel_pair v = pair_around<FORM>(view, fmaf(plane, event.v_slope, event.v));
    const uint32_t rows[2] = {u.half_even * view.pitch + view.even_row[k],
                              __float_as_uint(fmaf(u.odd, view.half_pitch, view.odd_row[k]))};
    const uint32_t even = v.half_even * (2 * V_BYTES),
                   odd = __float_as_uint(v.odd) / (positions<FORM>::VOXEL / V_BYTES);
    const float tof = slab_weight_at(FORM, &weight, fmaf(plane, event.step_mm, event.distance_mm));

    return {{rows[0] + even, rows[1] + even},
            {rows[0] + odd, rows[1] + odd},
            u.even_share,
            v.even_share,
            WHOLE || plane == view.plane[k] ? tof : 0};
}

/* Calls work(i, event, read(i), whole) for the events of a job that are in its slab. `whole` is a
 * std::bool_constant. It is true only if it is so for a whole warp, and changes no result. */
template <typename Read, typename Work>
DEVICE_INLINE void for_each_visit(const slab_axis &axis, const slab_batch &batch, slab_job job,
                                  const lane_view &view, Read read, Work work)
{
    const uint32_t end = job.first + job.count;

    for (uint32_t i = job.first + threadIdx.x; i < end; i += TILE_THREADS) {
        const uint2 bits = __ldg((const uint2 *)batch.windows + i);
        const float4 line = __ldg((const float4 *)batch.lines + i);
        const float value = read(i);
        const visit event = visit_of(axis, view, {line.x, line.y, line.z, line.w},
                                     {__uint_as_float(bits.x), bits.y}, job.first_plane);

        if (__all_sync(__activemask(), event.first <= 0 && event.last >= SLAB_PLANES - 1))
            work(i, event, value, std::true_type());
        else if (event.last >= 0)
            work(i, event, value, std::false_type());
    }
}

/* For an event that takes no tile. A warp calls work(index, weight) for each voxel that it touches;
 * two lanes share a sample, so that their accesses are neighbours in memory. */
template <slab_weight_form FORM, typename Work>
DEVICE_INLINE void trace_with_warp(const slab_layout &layout, slab_line line, slab_window window,
                                   Work work)
{
    const slab_axis &axis = layout.axes[slab_dominant(window)];
    const slab_across u_side = axis.across[0], v_side = axis.across[1];
    const float step_mm = slab_step_mm(&axis, line);
    const int far = threadIdx.x % 2;

    for (int plane = slab_first(window) + threadIdx.x % WARP / 2; plane <= slab_last(window);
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

/* One block for each multiprocessor that can get a job, with room for a tile. */
template <typename... Parameters, typename... Arguments>
static int launch_on_tiles(void (*kernel)(Parameters...), const slabs &slabs, int64_t most_jobs,
                           struct error *err, Arguments... arguments)
{
    const int bytes = slabs.layout.tile_voxels * (int)sizeof(float);
    const int blocks = (int)min_int64(most_jobs, slabs.processors);

    if (cuda_check(cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, bytes),
                   "reserving shared memory", err))
        return -1;
    kernel<<<blocks, TILE_THREADS, bytes>>>(slabs, arguments...);
    return cuda_check_launch("projecting events", err);
}

/* The instance of a template that suits the weight. */
/* NOLINTBEGIN(bugprone-macro-parentheses): a template's name cannot be in parentheses */
#define FOR_WEIGHT(function, weight)                                                               \
    ((weight).form == SLAB_WEIGHT_QUADRATIC ? function<SLAB_WEIGHT_QUADRATIC>                      \
     : (weight).form == SLAB_WEIGHT_CUBIC   ? function<SLAB_WEIGHT_CUBIC>                          \
     : (weight).form == SLAB_WEIGHT_FLAT    ? function<SLAB_WEIGHT_FLAT>                           \
                                            : function<SLAB_WEIGHT_EXACT>)
/* NOLINTEND(bugprone-macro-parentheses) */
