/* What every .cu file needs. */
#pragma once

#include "core/backend.h"

#include <cuda_runtime.h>

static inline int cuda_check(cudaError_t status, const char *what, struct error *err)
{
    if (status == cudaSuccess)
        return 0;
    return error_failure(err, "CUDA, %s: %s", what, cudaGetErrorString(status));
}

static inline int cuda_check_launch(const char *kernel, struct error *err)
{
    return cuda_check(cudaGetLastError(), kernel, err);
}

enum {
    CUDA_REDUCTION_BLOCKS = 1024
};

/* CUDA_REDUCTION_BLOCKS doubles that kernels write and, after a synchronisation, the host reads. */
extern "C" double *cuda_partial_results(struct backend *backend);
