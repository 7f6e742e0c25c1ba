#ifndef PETRECON_RECON_MODEL_COMPOSITE_TERM_KERNELS_H
#define PETRECON_RECON_MODEL_COMPOSITE_TERM_KERNELS_H

#include "core/parallel.h"
#include "projectors/geometry/bin_map.h"
#include "recon/model/slices.h"

struct combine_part_args {
    float *values;
    struct sliced part;
    float share; /* of the part's value, in a sum */
    bool multiply;
};

PORTABLE void combine_part_item(const struct combine_part_args *args, int64_t i)
{
    const float part = sliced_value(&args->part, i, 0);

    args->values[i] =
        args->multiply ? args->values[i] * part : args->values[i] + args->share * part;
}
PARALLEL_FOR(combine_part)

struct count_pairs_args {
    struct bin_map map;
    struct view_range views;
    float *values;
};

PORTABLE void count_pairs_item(const struct count_pairs_args *args, int64_t i)
{
    args->values[i] =
        (float)bin_real_pairs(&args->map, bin_of_index(&args->map, args->views, 1, i));
}
PARALLEL_FOR(count_pairs)

#endif
