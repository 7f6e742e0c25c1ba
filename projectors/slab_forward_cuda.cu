/* Forward projection through tiles. Several blocks add to an event's sum, which is therefore an
 * integer, at a scale that the image sets. */
#include "projectors/slab_tile.cuh"

enum {
    THREADS = 256,
    BLOCKS_PER_PROCESSOR = 8,
};

DEVICE_INLINE float load_shared(uint32_t address)
{
    float value;

    asm volatile("ld.shared.f32 %0, [%1];" : "=f"(value) : "r"(address));
    return value;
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
            const float even = load_shared(at.address[u][0]), odd = load_shared(at.address[u][1]);
            rows[u] = fmaf(at.v_share, even - odd, odd);
        }
        sum = fmaf(at.weight, fmaf(at.u_share, rows[0] - rows[1], rows[1]), sum);
    }
    return sum;
}

template <slab_weight_form FORM>
static __global__ void __launch_bounds__(TILE_THREADS, 1)
    forward_tiles_kernel(const __grid_constant__ slabs slabs, const slab_batch batch,
                         const float *__restrict__ image)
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

        const lane_view view = view_of(axis, job);
        for_each_visit(
            axis, batch, job, view, [](uint32_t) { return true; },
            [&](uint32_t i, const visit &event, bool whole) {
                const float sum = whole ? sum_planes<FORM, true>(weight, view, event)
                                        : sum_planes<FORM, false>(weight, view, event);
                accumulator_add(slabs.event_sums + i,
                                accumulator_units(scale, sum) * event.step_mm);
            });
    });
}

static __global__ void __launch_bounds__(THREADS)
    drain_events_kernel(int64_t *__restrict__ sums, const accumulator_scale *scale, int64_t count,
                        float *__restrict__ values)
{
    const float factor[2] = {1 / scale->factor[0], 1 / scale->factor[1]};

#pragma unroll 4
    for (int64_t i = blockIdx.x * THREADS + threadIdx.x; i < count; i += gridDim.x * THREADS) {
        values[i] = (float)sums[i] * factor[0] * factor[1];
        sums[i] = 0;
    }
}

template <slab_weight_form FORM>
static __global__ void __launch_bounds__(THREADS)
    forward_sparse_kernel(const __grid_constant__ slab_layout layout, const slab_batch batch,
                          const float *__restrict__ image, float *values)
{
    for (int n = blockIdx.x; n < batch.counts->chunks; n += gridDim.x) {
        const slab_chunk chunk = batch.chunks[n];

        for (int i = threadIdx.x / WARP; !chunk.has_jobs && i < chunk.count; i += THREADS / WARP) {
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
                       const float *image, float *values, struct error *err)
{
    const slab_weight &weight = slabs->layout.weight;
    const accumulator *accumulator = &slabs->accumulator;
    const int blocks = slabs->processors * BLOCKS_PER_PROCESSOR;

    if (accumulator_begin(accumulator, image, accumulator->voxels, slabs->largest_weight, err) ||
        launch_on_tiles(FOR_WEIGHT(forward_tiles_kernel, weight), *slabs, err, *batch, image))
        return -1;
    drain_events_kernel<<<blocks, THREADS>>>(slabs->event_sums, accumulator->scale, batch->events,
                                             values);
    FOR_WEIGHT(forward_sparse_kernel, weight)<<<blocks, THREADS>>>(slabs->layout, *batch, image,
                                                                   values);
    return cuda_check_launch("projecting events", err);
}
