/* Forward projection through tiles. Several blocks add to an event's sum, which is therefore an
 * integer, at a scale that the image sets. */
#include "projectors/slabs/tile.cuh"

enum {
    THREADS = 256,
    BLOCKS_PER_PROCESSOR = 8,
    LOADS = 8, /* in flight for each thread */
};

template <int OFFSET> DEVICE_INLINE float load_shared(uint32_t address)
{
    float value;

    asm volatile("ld.shared.f32 %0, [%1 + %2];" : "=f"(value) : "r"(address), "n"(OFFSET));
    return value;
}

/* In a kernel with a fence, atomicAdd would become the kind of instruction that awaits an answer.
 */
DEVICE_INLINE void add_global(int64_t *sum, float units)
{
    asm volatile("red.global.add.u64 [%0], %1;"
                 :
                 : "l"(__cvta_generic_to_global(sum)), "l"(llrintf(units)));
}

template <slab_weight_form FORM, bool WHOLE>
DEVICE_INLINE float sum_planes(const slab_weight &weight, const lane_view &view, const visit &event)
{
    float sum = 0;

#pragma unroll
    for (int k = 0; k < SLAB_PLANES; k++) {
        const tile_sample at = sample_of<FORM, WHOLE>(weight, view, event, k);
        float rows[2];
#pragma unroll
        for (int u = 0; u < 2; u++) {
            const float even = load_shared<positions<FORM>::EVEN_V_OFFSET>(at.even_v[u]);
            const float odd = load_shared<positions<FORM>::ODD_V_OFFSET>(at.odd_v[u]);
            rows[u] = fmaf(at.v_share, even - odd, odd);
        }
        sum = fmaf(at.weight, fmaf(at.u_share, rows[0] - rows[1], rows[1]), sum);
    }
    return sum;
}

/* The block that ends a chunk's last job turns its sums into values, while they are in the cache.
 */
DEVICE_INLINE void finish_job(const slabs &slabs, const slab_batch &batch, slab_job job,
                              accumulator_scale scale, float *__restrict__ values)
{
    const slab_chunk chunk = batch.chunks[job.chunk];
    const float factor[2] = {1 / scale.factor[0], 1 / scale.factor[1]};
    long long *sums = (long long *)slabs.event_sums + chunk.first;
    uint32_t done = 0;

    __syncthreads();
    if (threadIdx.x == 0) {
        asm volatile("atom.acq_rel.gpu.inc.u32 %0, [%1], %2;"
                     : "=r"(done)
                     : "l"(slabs.cuda_jobs_done + job.chunk), "r"(chunk.jobs - 1)
                     : "memory");
        done++;
    }
    if (!__syncthreads_or(done == (uint32_t)chunk.jobs))
        return;
    for (int first = threadIdx.x; first < chunk.count; first += LOADS * TILE_THREADS) {
        long long some[LOADS];
#pragma unroll
        for (int k = 0, i = first; k < LOADS; k++, i += TILE_THREADS)
            some[k] = i < chunk.count ? __ldcg(sums + i) : 0;
#pragma unroll
        for (int k = 0, i = first; k < LOADS && i < chunk.count; k++, i += TILE_THREADS) {
            values[chunk.first + i] = (float)some[k] * factor[0] * factor[1];
            sums[i] = 0;
        }
    }
}

template <slab_weight_form FORM>
static __global__ void __launch_bounds__(TILE_THREADS, 1)
    forward_tiles_kernel(const __grid_constant__ slabs slabs, const slab_batch batch,
                         const float *__restrict__ image, float *__restrict__ values)
{
    const accumulator_scale scale = *slabs.accumulator.scale;
    const slab_weight &weight = slabs.layout.weight;

    for_each_job(slabs, batch, [&](slab_job job) {
        const slab_axis &axis = slabs.layout.axes[job.axis];

        for_each_quad(axis, job, [&](uint4 &quad, int index, int planes) {
            uint32_t bits[4];
#pragma unroll
            for (int k = 0; k < 4; k++)
                bits[k] =
                    k < planes ? __float_as_uint(__ldg(image + (index + k * axis.stride))) : 0;
            quad = {bits[0], bits[1], bits[2], bits[3]};
        });
        __syncthreads();

        const lane_view view = view_of<FORM>(axis, job);
        for_each_visit(
            axis, batch, job, view, [](uint32_t) { return 0.0f; },
            [&](uint32_t i, const visit &event, float, auto whole) {
                const float sum = sum_planes<FORM, decltype(whole)::value>(weight, view, event);
                add_global(slabs.event_sums + i, accumulator_units(scale, sum) * event.step_mm);
            });
        finish_job(slabs, batch, job, scale, values);
    });
}

/* Writes the values of all the events that have no job. */
template <slab_weight_form FORM>
static __global__ void __launch_bounds__(THREADS)
    forward_sparse_kernel(const __grid_constant__ slab_layout layout, const slab_batch batch,
                          const float *__restrict__ image, float *values)
{
    for (int64_t i = (int64_t)batch.counts->events + blockIdx.x * THREADS + threadIdx.x;
         i < batch.events; i += gridDim.x * THREADS)
        values[i] = 0;
    for (int n = blockIdx.x; n < batch.counts->chunks; n += gridDim.x) {
        const slab_chunk chunk = batch.chunks[n];

        for (int i = threadIdx.x / WARP; chunk.jobs == 0 && i < chunk.count; i += THREADS / WARP) {
            const int event = chunk.first + i;
            float sum = 0;

            trace_with_warp<FORM>(layout, batch.lines[event], batch.windows[event],
                                  [&](int index, float weight) { sum += weight * image[index]; });
            for (int lanes = WARP / 2; lanes > 0; lanes /= 2)
                sum += __shfl_down_sync(WHOLE_WARP, sum, lanes);
            if (threadIdx.x % WARP == 0)
                values[event] = sum;
        }
    }
}

int slabs_forward_cuda(const struct slabs *slabs, const struct slab_batch *batch,
                       struct slab_capacity most, const float *image, float *values,
                       struct error *err)
{
    const slab_weight &weight = slabs->layout.weight;
    const accumulator *accumulator = &slabs->accumulator;
    const int blocks = (int)min_int64(most.chunks, slabs->processors * BLOCKS_PER_PROCESSOR);

    if (accumulator_begin(accumulator, image, accumulator->voxels, slabs->largest_weight, err) ||
        launch_on_tiles(FOR_WEIGHT(forward_tiles_kernel, weight), *slabs, most.jobs, err, *batch,
                        image, values))
        return -1;
    FOR_WEIGHT(forward_sparse_kernel, weight)<<<blocks, THREADS>>>(slabs->layout, *batch, image,
                                                                   values);
    return cuda_check_launch("projecting events", err);
}
