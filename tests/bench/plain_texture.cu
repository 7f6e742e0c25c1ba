#include "tests/bench/plain_texture.h"

#include "core/cuda.cuh"

enum {
    MAX_VIEWS = 2048,
    BLOCK_WIDTH = 16,
};

struct plain_texture {
    struct grid grid;
    int views;
    cudaArray_t layers; /* [slice][view][column] */
    cudaTextureObject_t texture;
};

static __constant__ float4 view_columns[MAX_VIEWS];

static __global__ void plain_kernel(plain_texture plain, float *image)
{
    const int x = blockIdx.y * BLOCK_WIDTH + threadIdx.y,
              y = blockIdx.x * BLOCK_WIDTH + threadIdx.x;
    float sum = 0;

#pragma unroll 8
    for (int view = 0; view < plain.views; view++) {
        const float4 at = view_columns[view];
        sum += tex2DLayered<float>(plain.texture, at.z + at.x * x + at.y * y, at.w, blockIdx.z);
    }
    if (x < plain.grid.size[0] && y < plain.grid.size[1])
        image[grid_index(&plain.grid, x, y, blockIdx.z)] = sum;
}

static int fill(plain_texture *plain, const ct_geometry *geometry, const float *rows,
                struct error *err)
{
    const char *const what = "making a texture";
    const cudaChannelFormatDesc format = cudaCreateChannelDesc<float>();
    const cudaExtent extent = make_cudaExtent(geometry->columns, plain->views, geometry->rows);
    cudaResourceDesc resource = {};
    cudaTextureDesc sampling = {};
    float4 columns[MAX_VIEWS] = {};

    if (plain->views > MAX_VIEWS)
        return error_failure(err, "the plain kernel takes at most %d views", MAX_VIEWS);
    if (cuda_check(cudaMalloc3DArray(&plain->layers, &format, extent, cudaArrayLayered), what, err))
        return -1;
    for (int slice = 0; slice < geometry->rows; slice++) {
        cudaMemcpy3DParms copy = {};
        copy.srcPtr = make_cudaPitchedPtr((void *)(rows + (int64_t)slice * geometry->columns),
                                          ct_view_pixels(geometry) * sizeof *rows,
                                          geometry->columns, plain->views);
        copy.dstArray = plain->layers;
        copy.dstPos = make_cudaPos(0, 0, slice);
        copy.extent = make_cudaExtent(geometry->columns, plain->views, 1);
        copy.kind = cudaMemcpyHostToDevice;
        if (cuda_check(cudaMemcpy3D(&copy), what, err))
            return -1;
    }
    for (int view = 0; view < plain->views; view++) {
        const ct_matrix m = ct_view_matrix(geometry, view, &plain->grid, nullptr);
        columns[view] = {m.column[0], m.column[1], m.column[3] + 0.5f, view + 0.5f};
    }
    resource.resType = cudaResourceTypeArray;
    resource.res.array.array = plain->layers;
    sampling.addressMode[0] = sampling.addressMode[1] = cudaAddressModeBorder;
    sampling.filterMode = cudaFilterModeLinear;
    if (cuda_check(cudaMemcpyToSymbol(view_columns, columns, sizeof columns), what, err))
        return -1;
    return cuda_check(cudaCreateTextureObject(&plain->texture, &resource, &sampling, nullptr), what,
                      err);
}

int plain_texture_create(const ct_geometry *geometry, const struct grid *grid, const float *rows,
                         plain_texture **out, struct error *err)
{
    plain_texture *plain = new plain_texture{*grid, geometry->view_count, nullptr, 0};

    if (fill(plain, geometry, rows, err)) {
        plain_texture_destroy(plain);
        return -1;
    }
    *out = plain;
    return 0;
}

void plain_texture_destroy(plain_texture *plain)
{
    if (!plain)
        return;
    if (plain->texture)
        cudaDestroyTextureObject(plain->texture);
    cudaFreeArray(plain->layers);
    delete plain;
}

int plain_texture_backproject(const plain_texture *plain, float *image, struct error *err)
{
    const int *size = plain->grid.size;
    const dim3 blocks(divide_up(size[1], BLOCK_WIDTH), divide_up(size[0], BLOCK_WIDTH), size[2]);

    plain_kernel<<<blocks, dim3(BLOCK_WIDTH, BLOCK_WIDTH)>>>(*plain, image);
    return cuda_check_launch("the plain kernel", err);
}
