#ifndef PETRECON_RECON_SENSITIVITY_KERNELS_H
#define PETRECON_RECON_SENSITIVITY_KERNELS_H

#include "core/parallel.h"
#include "projectors/event.h"
#include "recon/slices.h"

struct repeat_slices_args {
    struct sliced factor;
    float *values;
};

PORTABLE void repeat_slices_item(const struct repeat_slices_args *args, int64_t i)
{
    args->values[i] = sliced_value(&args->factor, i, 0);
}
PARALLEL_FOR(repeat_slices)

struct list_pairs_args {
    int64_t first, stride;
    int crystals;
    struct event *events;
};

/* Pair k joins crystal k mod n to the one k / n + 1 further on: the first n (n - 1) / 2 differ. */
PORTABLE void list_pairs_item(const struct list_pairs_args *args, int64_t i)
{
    const int64_t k = args->first + i * args->stride, n = args->crystals;
    const struct event pair = {{(int32_t)(k % n), (int32_t)((k % n + k / n + 1) % n)}, 0};

    args->events[i] = pair;
}
PARALLEL_FOR(list_pairs)

#endif
