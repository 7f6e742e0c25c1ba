/* Apart from the other kernels, because CUB is slow to compile. */
#include "core/cuda.cuh"
#include "projectors/slabs/key_sort.h"

#include <cub/device/device_radix_sort.cuh>
#include <cub/device/device_run_length_encode.cuh>
#include <thrust/iterator/transform_iterator.h>

struct run_key_of {
    __device__ uint64_t operator()(uint64_t key) const
    {
        return slab_run_key(key);
    }
};

int slab_key_sort_cuda(const struct slab_key_sort *sort, struct error *err)
{
    const char *const what = "sorting events";
    cub::DoubleBuffer<uint64_t> keys(sort->keys, sort->spare_keys);
    cub::DoubleBuffer<uint32_t> order(sort->order, sort->spare_order);
    size_t bytes = slab_key_sort_bytes(sort->count);

    if (cuda_check(cub::DeviceRadixSort::SortPairs(sort->workspace, bytes, keys, order, sort->count,
                                                   0, SLAB_KEY_BITS),
                   what, err))
        return -1;
    if (order.Current() != sort->order &&
        cuda_check(cudaMemcpyAsync(sort->order, order.Current(), sort->count * sizeof(uint32_t),
                                   cudaMemcpyDefault),
                   what, err))
        return -1;
    return cuda_check(cub::DeviceRunLengthEncode::Encode(
                          sort->workspace, bytes,
                          thrust::make_transform_iterator(keys.Current(), run_key_of()),
                          sort->run_keys, sort->run_lengths, sort->run_count, sort->count),
                      what, err);
}
