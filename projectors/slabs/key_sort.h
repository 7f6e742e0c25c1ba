/* The stable sort of a batch's keys, on each backend. */
#pragma once

#include "projectors/slabs/layout.h"

BEGIN_C_DECLS

/* The arrays are on the device, and those without a comment have room for `count` items. */
struct slab_key_sort {
    int32_t count;
    uint64_t *keys, *spare_keys; /* both are left in disorder */
    uint32_t *order, *spare_order;
    void *workspace; /* of slab_key_sort_bytes */

    /* The results, besides `order`: see struct slab_runs. */
    int32_t *run_count; /* one */
    uint64_t *run_keys;
    int32_t *run_lengths;
};

PORTABLE int64_t slab_key_sort_bytes(int64_t count)
{
    return count + (1 << 18);
}

PORTABLE uint64_t slab_run_key(uint64_t key)
{
    return key >> SLAB_KEY_PLACE_BITS << SLAB_KEY_PLACE_BITS;
}

void slab_key_sort_cpu(const struct slab_key_sort *sort);
int slab_key_sort_cuda(const struct slab_key_sort *sort, struct error *err);

END_C_DECLS
