#ifndef PETRECON_RECON_DATA_EVENT_ORDER_KERNELS_H
#define PETRECON_RECON_DATA_EVENT_ORDER_KERNELS_H

#include "core/parallel.h"

/* Brings a value for each event into the order of a sorted batch. */
struct reorder_values_args {
    const float *values;
    const uint32_t *order;
    float *sorted;
};

PORTABLE void reorder_values_item(const struct reorder_values_args *args, int64_t i)
{
    args->sorted[i] = args->values[args->order[i]];
}
PARALLEL_FOR(reorder_values)

#endif
