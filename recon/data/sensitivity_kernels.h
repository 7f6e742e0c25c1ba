#ifndef PETRECON_RECON_DATA_SENSITIVITY_KERNELS_H
#define PETRECON_RECON_DATA_SENSITIVITY_KERNELS_H

#include "core/parallel.h"
#include "projectors/geometry/event.h"
#include "recon/model/slices.h"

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

PORTABLE void list_pairs_item(const struct list_pairs_args *args, int64_t i)
{
    args->events[i] = event_of_crystal_pair(args->crystals, args->first + i * args->stride, 0);
}
PARALLEL_FOR(list_pairs)

struct drop_dead_pairs_args {
    const float *factors;
    struct event *events;
};

/* The projector spends nothing on a crystal that the scanner lacks. */
PORTABLE void drop_dead_pairs_item(const struct drop_dead_pairs_args *args, int64_t i)
{
    if (args->factors[i] == 0)
        args->events[i].crystal[0] = -1;
}
PARALLEL_FOR(drop_dead_pairs)

struct take_given_total_args {
    float *total;
    float *given; /* becomes its ratio to the computed total */
};

PORTABLE void take_given_total_item(const struct take_given_total_args *args, int64_t i)
{
    const float own = args->total[i], given = own > 0 ? args->given[i] : 0;

    args->total[i] = given;
    args->given[i] = own > 0 ? given / own : 0;
}
PARALLEL_FOR(take_given_total)

struct scale_subset_args {
    const float *own, *gain;
    float *scaled;
};

PORTABLE void scale_subset_item(const struct scale_subset_args *args, int64_t i)
{
    args->scaled[i] = args->own[i] * args->gain[i];
}
PARALLEL_FOR(scale_subset)

#endif
