/* Back projection through tiles of unsigned 32-bit sums. A first kernel looks at each chunk's
 * values, chooses scales that no sum can overflow, and traces the few events that suit none. */
#include "projectors/slabs/tile.cuh"

enum {
    SURVEY_THREADS = 512,
    SURVEY_BLOCKS_PER_PROCESSOR = 4,
    SURVEY_LOADS = 16, /* in flight for each thread */
    SIGN_LEVELS = 64,
    LEVELS = 2 * SIGN_LEVELS,
    NO_LEVEL = -1,
    /* An event's largest sample has from 2^LEAST_BITS to 2^MOST_BITS of a tile's units. */
    LEAST_BITS = 8,
    MOST_BITS = 23,
    /* A pass costs about as much as tracing one in so many of the chunk's events directly. */
    EVENTS_PER_TRACED = 16,
};

/* Subnormal floats count units in their bits, so a product that is one has been rounded to an
 * integer for free. An amount and a TOF weight each take a part of that 2^-149. */
#define AMOUNT_FACTOR 0x1p-125f
#define WEIGHT_EXPONENT (-24)

/* The binary exponent of the most units that a value can give a voxel, plus SIGN_LEVELS if it is
 * negative. A value that cannot give half a unit has no level; less than one counts as one. */
DEVICE_INLINE int level_of(const slabs &slabs, accumulator_scale scale, float value)
{
    const float most = fabsf(accumulator_units(scale, value)) * slabs.largest_weight;

    if (!(most >= 0.5f))
        return NO_LEVEL;
    return max(0, (__float_as_int(most) >> 23) - 127) + (value < 0 ? SIGN_LEVELS : 0);
}

struct candidate {
    slab_pass pass;
    int events;
};

/* The pass with this highest level that takes the most events. Its sums stay under 2^32 even if
 * all of them meet in one voxel. */
DEVICE_INLINE candidate widest_pass(const int *level_events, int highest)
{
    const int top = highest % SIGN_LEVELS, sign_start = highest - top;
    candidate widest = {{highest, highest, 0}, 0};
    float bound = 0;

    for (int exponent = top, events = 0; exponent >= 0; exponent--) {
        const int more = level_events[sign_start + exponent];
        if (more < 0)
            break;
        events += more;
        bound += ldexpf((float)more, exponent + 1);
        const int bound_bits = (__float_as_int(bound * 1.01f) >> 23) - 126; /* room for rounding */
        const int shift = max(0, max(bound_bits - 32, top + 1 - MOST_BITS));
        if (shift > 0 && exponent - shift < LEAST_BITS)
            break;
        widest = {{sign_start + exponent, highest, shift}, events};
    }
    return widest;
}

/* The whole block counts the events at each level. */
DEVICE_INLINE void count_levels(const slabs &slabs, accumulator_scale scale, const float *values,
                                int count, int level_events[LEVELS])
{
    __shared__ int lane_events[LEVELS][WARP];

    for (int i = threadIdx.x; i < LEVELS * WARP; i += SURVEY_THREADS)
        lane_events[i / WARP][i % WARP] = 0;
    __syncthreads();
    for (int first = threadIdx.x; first < count; first += SURVEY_LOADS * SURVEY_THREADS) {
        float some[SURVEY_LOADS];
#pragma unroll
        for (int k = 0; k < SURVEY_LOADS; k++)
            some[k] = first + k * SURVEY_THREADS < count ? values[first + k * SURVEY_THREADS] : 0;
#pragma unroll
        for (int k = 0; k < SURVEY_LOADS; k++) {
            const int level = level_of(slabs, scale, some[k]);
            if (level != NO_LEVEL)
                atomicAdd(&lane_events[level][threadIdx.x % WARP], 1);
        }
    }
    __syncthreads();
    if (threadIdx.x < LEVELS) {
        int events = 0;
        for (int lane = 0; lane < WARP; lane++)
            events += lane_events[threadIdx.x][(lane + threadIdx.x) % WARP];
        level_events[threadIdx.x] = events;
    }
    __syncthreads();
}

/* The whole block chooses passes, the fullest first, and marks their levels with -1 events. */
DEVICE_INLINE void choose_passes(int level_events[LEVELS], int count, slab_passes *passes)
{
    __shared__ int best_scores[SLAB_MAX_PASSES];
    const int level = threadIdx.x;
    int chosen = 0;

    if (level < SLAB_MAX_PASSES)
        best_scores[level] = 0;
    __syncthreads();
    for (; chosen < SLAB_MAX_PASSES; chosen++) {
        const bool can_be_highest = level < LEVELS && level_events[level] > 0;
        const candidate own = can_be_highest ? widest_pass(level_events, level) : candidate{};
        const int score = own.events * LEVELS + (LEVELS - 1 - level);

        if (own.events * EVENTS_PER_TRACED >= count)
            atomicMax(&best_scores[chosen], score);
        __syncthreads();
        if (best_scores[chosen] == 0)
            break;
        if (score == best_scores[chosen]) {
            passes->pass[chosen] = own.pass;
            for (int taken = own.pass.lowest_level; taken <= level; taken++)
                level_events[taken] = -1;
        }
        __syncthreads();
    }
    if (level == 0)
        passes->count = chosen;
}

template <slab_weight_form FORM>
DEVICE_INLINE void back_with_warp(const slabs &slabs, const slab_batch &batch, int event,
                                  float units)
{
    trace_with_warp<FORM>(slabs.layout, batch.lines[event], batch.windows[event],
                          [&](int index, float weight) {
                              accumulator_add(slabs.accumulator.sums + index, units * weight);
                          });
}

/* Traces the events whose level is in no pass. */
template <slab_weight_form FORM>
DEVICE_INLINE void back_leftovers(const slabs &slabs, const slab_batch &batch, slab_chunk chunk,
                                  const float *values, const int level_events[LEVELS])
{
    const accumulator_scale scale = *slabs.accumulator.scale;
    const int lane = threadIdx.x % WARP;

    for (int start = threadIdx.x - lane; start < chunk.count; start += SURVEY_THREADS) {
        const float value = start + lane < chunk.count ? values[chunk.first + start + lane] : 0;
        const int level = level_of(slabs, scale, value);
        uint32_t left = __ballot_sync(WHOLE_WARP, level != NO_LEVEL && level_events[level] > 0);

        for (; left != 0; left &= left - 1) {
            const int owner = __ffs(left) - 1;
            back_with_warp<FORM>(slabs, batch, chunk.first + start + owner,
                                 accumulator_units(scale, __shfl_sync(WHOLE_WARP, value, owner)));
        }
    }
}

template <slab_weight_form FORM>
static __global__ void __launch_bounds__(SURVEY_THREADS)
    survey_kernel(const __grid_constant__ slabs slabs, const slab_batch batch,
                  const float *__restrict__ values)
{
    __shared__ int level_events[LEVELS];
    const accumulator_scale scale = *slabs.accumulator.scale;

    for (int n = blockIdx.x; n < batch.counts->chunks; n += gridDim.x) {
        const slab_chunk chunk = batch.chunks[n];

        if (chunk.jobs > 0) {
            count_levels(slabs, scale, values + chunk.first, chunk.count, level_events);
            choose_passes(level_events, chunk.count, slabs.cuda_passes + n);
            if (__syncthreads_or(threadIdx.x < LEVELS && level_events[threadIdx.x] > 0))
                back_leftovers<FORM>(slabs, batch, chunk, values, level_events);
            continue;
        }
        for (int i = threadIdx.x / WARP; i < chunk.count; i += SURVEY_THREADS / WARP) {
            const float value = values[chunk.first + i];
            if (value != 0)
                back_with_warp<FORM>(slabs, batch, chunk.first + i,
                                     accumulator_units(scale, value));
        }
    }
}

template <int OFFSET> DEVICE_INLINE void add_shared(uint32_t address, float subnormal)
{
    asm volatile("red.shared.add.u32 [%0 + %2], %1;"
                 :
                 : "r"(address), "r"(__float_as_uint(subnormal)), "n"(OFFSET));
}

template <slab_weight_form FORM, bool WHOLE>
DEVICE_INLINE void spread_planes(const slab_weight &weight, const lane_view &view,
                                 const visit &event, float amount)
{
#pragma unroll
    for (int k = 0; k < SLAB_PLANES; k++) {
        const tile_sample at = sample_of<FORM, WHOLE>(weight, view, event, k);
        /* A difference of two error functions may round to just below 0. */
        const float total = __fmul_rn(amount, fabsf(at.weight));
        const float even_row = __fmul_rn(total, at.u_share), rows[2] = {even_row, total - even_row};
#pragma unroll
        for (int u = 0; u < 2; u++) {
            const float even = __fmul_rn(rows[u], at.v_share);
            add_shared<positions<FORM>::EVEN_V_OFFSET>(at.even_v[u], even);
            add_shared<positions<FORM>::ODD_V_OFFSET>(at.odd_v[u], rows[u] - even);
        }
    }
}

/* Moves the tile to the accumulator, and leaves it zero. */
DEVICE_INLINE void drain_tile(const slab_axis &axis, slab_job job, int64_t unit, int64_t *sums)
{
    for_each_quad(axis, job, [&](uint4 &quad, int index, int planes) {
        const uint4 taken = quad;
        const uint32_t units[4] = {taken.x, taken.y, taken.z, taken.w};

        quad = {0, 0, 0, 0};
#pragma unroll
        for (int k = 0; k < 4; k++) {
            if (k < planes && units[k] != 0)
                atomic_add_int64(sums + (index + k * axis.stride), units[k] * unit);
        }
    });
}

template <slab_weight_form FORM>
DEVICE_INLINE void spread_pass(const slabs &slabs, const slab_batch &batch, slab_job job,
                               slab_pass pass, const slab_weight &weight, const float *values)
{
    const slab_axis &axis = slabs.layout.axes[job.axis];
    const accumulator_scale scale = *slabs.accumulator.scale;
    const lane_view view = view_of<FORM>(axis, job);
    /* The pass's levels, as limits on what level_of calls `most`. */
    const int lowest = pass.lowest_level % SIGN_LEVELS;
    const float low = lowest == 0 ? 0.5f : ldexpf(1, lowest);
    const float high = ldexpf(2, pass.highest_level % SIGN_LEVELS);
    const float to_most =
        pass.highest_level < SIGN_LEVELS ? slabs.largest_weight : -slabs.largest_weight;
    const float to_tile = ldexpf(1, -pass.shift) / slabs.largest_weight;

    for_each_visit(
        axis, batch, job, view, [&](uint32_t i) { return __ldg(values + i); },
        [&](uint32_t, const visit &event, float value, auto whole) {
            const float most = accumulator_units(scale, value) * to_most;
            if (most >= low && most < high)
                spread_planes<FORM, decltype(whole)::value>(
                    weight, view, event, most * to_tile * event.step_mm * AMOUNT_FACTOR);
        });
}

/* `weight` is the layout's, times 2^WEIGHT_EXPONENT. */
template <slab_weight_form FORM>
static __global__ void __launch_bounds__(TILE_THREADS, 1)
    back_tiles_kernel(const __grid_constant__ slabs slabs, const slab_batch batch,
                      const __grid_constant__ slab_weight weight, const float *__restrict__ values)
{
    for (int quad = threadIdx.x; quad < slabs.layout.tile_voxels / 4; quad += TILE_THREADS)
        tile_quads[quad] = {0, 0, 0, 0};
    for_each_job(slabs, batch, [&](slab_job job) {
        const slab_axis &axis = slabs.layout.axes[job.axis];
        const slab_passes &passes = slabs.cuda_passes[job.chunk];

        for (int n = 0; n < passes.count; n++) {
            const slab_pass pass = passes.pass[n];

            spread_pass<FORM>(slabs, batch, job, pass, weight, values);
            __syncthreads();
            drain_tile(axis, job, (pass.highest_level < SIGN_LEVELS ? 1 : -1) * (1LL << pass.shift),
                       slabs.accumulator.sums);
            __syncthreads();
        }
    });
}

int slabs_back_cuda(const struct slabs *slabs, const struct slab_batch *batch,
                    struct slab_capacity most, const float *values, struct error *err)
{
    const int blocks = (int)min_int64(most.chunks, slabs->processors * SURVEY_BLOCKS_PER_PROCESSOR);
    slab_weight weight = slabs->layout.weight;

    FOR_WEIGHT(survey_kernel, weight)<<<blocks, SURVEY_THREADS>>>(*slabs, *batch, values);
    weight.kernel.gain = ldexpf(weight.kernel.gain, WEIGHT_EXPONENT);
    weight.log2_terms[0] += WEIGHT_EXPONENT;
    return launch_on_tiles(FOR_WEIGHT(back_tiles_kernel, weight), *slabs, most.jobs, err, *batch,
                           weight, values);
}
