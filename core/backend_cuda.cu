#include "core/backend_private.h"
#include "core/cuda.cuh"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct cuda_state {
    cudaStream_t copy_stream;
    cudaEvent_t kernels_done, copy_done, stage_done[2];
    double *partial_results;
};

int cuda_device_count(struct error *why_none)
{
    int count = 0, driver_version = 0;
    const cudaError_t status = cudaGetDeviceCount(&count);

    if (status == cudaSuccess && count > 0)
        return count;
    cudaGetLastError();
    /* Without any driver, CUDA's own message blames an old one. */
    if (cudaDriverGetVersion(&driver_version) != cudaSuccess || driver_version == 0)
        error_failure(why_none, "no NVIDIA driver is installed");
    else
        error_failure(why_none, "no CUDA device can be used: %s", cudaGetErrorString(status));
    return 0;
}

double *cuda_partial_results(struct backend *backend)
{
    return backend->cuda->partial_results;
}

static int cuda_describe(int device, struct backend_info *info, struct error *err)
{
    cudaDeviceProp properties;

    if (cuda_check(cudaGetDeviceProperties(&properties, device), "describing the device", err))
        return -1;
    const int architectures[] = {__CUDA_ARCH_LIST__}; /* in rising order, as 750 for 7.5 */
    if (100 * properties.major + 10 * properties.minor < architectures[0])
        return error_input(
            err,
            "the %s has compute capability %d.%d, but this petrecon was built for %d.%d and later",
            properties.name, properties.major, properties.minor, architectures[0] / 100,
            architectures[0] / 10 % 10);
    info->kind = BACKEND_CUDA;
    info->device = device;
    snprintf(info->name, sizeof info->name, "%s", properties.name);
    info->processors = properties.multiProcessorCount;
    info->shared_bytes_per_block = (int64_t)properties.sharedMemPerBlockOptin;
    info->memory_bytes = (int64_t)properties.totalGlobalMem;
    return 0;
}

static int cuda_activate(struct backend *backend, struct error *err)
{
    return cuda_check(cudaSetDevice(backend->info.device), "selecting the device", err);
}

static int cuda_open(struct backend *backend, struct error *err)
{
    const char *const what = "opening the device";
    cuda_state *state = backend->cuda = (cuda_state *)calloc(1, sizeof *state);

    if (!state)
        return error_failure(err, "out of memory");
    if (cuda_activate(backend, err) ||
        cuda_check(cudaStreamCreateWithFlags(&state->copy_stream, cudaStreamNonBlocking), what,
                   err) ||
        cuda_check(cudaEventCreate(&state->kernels_done, cudaEventDisableTiming), what, err) ||
        cuda_check(cudaEventCreate(&state->copy_done, cudaEventDisableTiming), what, err))
        return -1;
    for (cudaEvent_t &event : state->stage_done)
        if (cuda_check(cudaEventCreate(&event, cudaEventDisableTiming), what, err))
            return -1;
    return cuda_check(
        cudaMallocHost(&state->partial_results, CUDA_REDUCTION_BLOCKS * sizeof(double)), what, err);
}

static void cuda_close(struct backend *backend)
{
    cuda_state *state = backend->cuda;

    if (!state)
        return;
    cudaFreeHost(state->partial_results);
    for (cudaEvent_t event : state->stage_done)
        if (event)
            cudaEventDestroy(event);
    if (state->copy_done)
        cudaEventDestroy(state->copy_done);
    if (state->kernels_done)
        cudaEventDestroy(state->kernels_done);
    if (state->copy_stream)
        cudaStreamDestroy(state->copy_stream);
    free(state);
}

static int64_t cuda_free_bytes(const struct backend *)
{
    size_t free_bytes = 0, total_bytes = 0;

    return cudaMemGetInfo(&free_bytes, &total_bytes) == cudaSuccess ? (int64_t)free_bytes : 0;
}

static void *cuda_allocate(size_t bytes)
{
    void *device = nullptr;

    if (cudaMalloc(&device, bytes) == cudaSuccess && cudaMemset(device, 0, bytes) == cudaSuccess)
        return device;
    cudaFree(device);
    cudaGetLastError(); /* or the next launch would report this failure as its own */
    return nullptr;
}

static void *cuda_allocate_pinned(size_t bytes)
{
    void *pinned = nullptr;

    if (cudaMallocHost(&pinned, bytes) == cudaSuccess)
        return memset(pinned, 0, bytes);
    cudaGetLastError();
    return nullptr;
}

static void cuda_release(void *device)
{
    cudaFree(device);
}

static void cuda_release_pinned(void *pinned)
{
    cudaFreeHost(pinned);
}

static int cuda_copy(void *to, const void *from, size_t bytes, struct error *err)
{
    return cuda_check(cudaMemcpy(to, from, bytes, cudaMemcpyDefault), "copying", err);
}

static int cuda_zero(void *device, size_t bytes, struct error *err)
{
    return cuda_check(cudaMemsetAsync(device, 0, bytes), "clearing an array", err);
}

static int cuda_synchronize(struct error *err)
{
    return cuda_check(cudaDeviceSynchronize(), "waiting for the device", err);
}

static int cuda_prefetch(struct backend *backend, void *device, const void *pinned, size_t bytes,
                         struct error *err)
{
    const char *const what = "streaming data";
    const cuda_state *state = backend->cuda;

    if (cuda_check(cudaEventRecord(state->kernels_done), what, err) ||
        cuda_check(cudaStreamWaitEvent(state->copy_stream, state->kernels_done), what, err) ||
        cuda_check(cudaMemcpyAsync(device, pinned, bytes, cudaMemcpyDefault, state->copy_stream),
                   what, err))
        return -1;
    return cuda_check(cudaEventRecord(state->copy_done, state->copy_stream), what, err);
}

static int cuda_await_prefetch(struct backend *backend, struct error *err)
{
    return cuda_check(cudaStreamWaitEvent(nullptr, backend->cuda->copy_done), "streaming data",
                      err);
}

static int cuda_start_copy(void *to, const void *from, size_t bytes, struct error *err)
{
    return cuda_check(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault), "copying", err);
}

static int cuda_mark_stage(struct backend *backend, int stage, struct error *err)
{
    return cuda_check(cudaEventRecord(backend->cuda->stage_done[stage]), "copying", err);
}

static int cuda_await_stage(struct backend *backend, int stage, struct error *err)
{
    return cuda_check(cudaEventSynchronize(backend->cuda->stage_done[stage]), "copying", err);
}

const struct backend_ops *backend_cuda_ops(void)
{
    static const struct backend_ops ops = {
        cuda_describe,
        cuda_open,
        cuda_close,
        cuda_activate,
        cuda_free_bytes,
        cuda_allocate,
        cuda_allocate_pinned,
        cuda_release,
        cuda_release_pinned,
        cuda_copy,
        cuda_zero,
        cuda_synchronize,
        cuda_prefetch,
        cuda_await_prefetch,
        cuda_start_copy,
        cuda_mark_stage,
        cuda_await_stage,
    };
    return &ops;
}
