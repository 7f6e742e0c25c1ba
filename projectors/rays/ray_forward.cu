/* A thread traces one ray. If neighbouring rays lie far apart, as events do when they are acquired,
 * every sample misses the first-level cache; such rays are traced in a sorted order. */
#include "projectors/rays/ray_cuda.h"
#include "projectors/rays/ray_sort.cuh"
#include "projectors/rays/ray_trace.h"

enum {
    THREADS = 128,
    MAX_STAGED_BINS = 95, /* 48 KB */
};

template <ray_form form>
static __global__ void __launch_bounds__(THREADS)
    ray_forward_kernel(const __grid_constant__ ray_job job, ray_batch batch,
                       const float *__restrict__ image, float *__restrict__ values)
{
    const int64_t n = (int64_t)blockIdx.x * THREADS + threadIdx.x;

    if (n >= batch.count)
        return;

    const int64_t i = batch.line(n);
    if (form == RAY_SINOGRAM)
        ray_forward_bins(&job, i, image, values + i * job.rays.tof.bins);
    else
        values[i] = ray_forward_value(&job, form, i, image);
}

/* Sums a line's bins in shared memory, an odd stride from the next line's. A warp then writes its
 * lines one by one. */
static __global__ void __launch_bounds__(THREADS)
    ray_forward_staged_kernel(const __grid_constant__ ray_job job, ray_batch batch,
                              const float *__restrict__ image, float *__restrict__ values)
{
    extern __shared__ float staged[];
    const int bins = job.rays.tof.bins, stride = bins | 1, lane = threadIdx.x % 32;
    const int64_t n = (int64_t)blockIdx.x * THREADS + threadIdx.x;
    const int64_t i = batch.line(min_int64(n, batch.count - 1));
    const int lines = (int)min_int64(32, batch.count - (n - lane));

    ray_forward_bins(&job, i, image, staged + threadIdx.x * stride);
    __syncwarp();
    for (int line = 0; line < lines; line++) {
        float *own = values + __shfl_sync(~0u, i, line) * bins;

        for (int bin = lane; bin < bins; bin += 32)
            own[bin] = staged[(threadIdx.x - lane + line) * stride + bin];
    }
}

struct forward_call {
    const ray_job *job;
    const float *image;
    float *values;
};

static int launch(const void *context, ray_batch batch, struct error *err)
{
    const forward_call *call = (const forward_call *)context;
    const ray_job *job = call->job;
    const bool staged = job->form == RAY_SINOGRAM && job->rays.tof.bins <= MAX_STAGED_BINS;
    const size_t shared_bytes = staged ? THREADS * (job->rays.tof.bins | 1) * sizeof(float) : 0;
    const auto kernel = staged                   ? ray_forward_staged_kernel
                        : job->form == RAY_PLAIN ? ray_forward_kernel<RAY_PLAIN>
                        : job->form == RAY_EVENT ? ray_forward_kernel<RAY_EVENT>
                                                 : ray_forward_kernel<RAY_SINOGRAM>;

    kernel<<<(unsigned)divide_up(batch.count, THREADS), THREADS, shared_bytes>>>(
        *job, batch, call->image, call->values);
    return cuda_check_launch("projecting rays", err);
}

int ray_forward_cuda(struct backend *backend, const ray_job *job, const float *image, float *values,
                     struct error *err)
{
    const forward_call call = {job, image, values};
    bool scattered = false;

    if (job->rays.count >= RAY_SORT_FEWEST && rays_are_scattered(backend, job, &scattered, err))
        return -1;
    return scattered ? rays_launch_sorted(backend, job, launch, &call, err)
                     : launch(&call, {0, job->rays.count, nullptr}, err);
}
