#ifndef PETRECON_RECON_MODEL_WIDE_TERM_KERNELS_H
#define PETRECON_RECON_MODEL_WIDE_TERM_KERNELS_H

#include "core/parallel.h"
#include "projectors/geometry/bin_map.h"

/* For one view. */
struct sum_planes_args {
    struct bin_map narrow, wide;
    const float *values;
    float *sums;
};

PORTABLE void sum_planes_item(const struct sum_planes_args *args, int64_t i)
{
    const struct bin_map *narrow = &args->narrow, *wide = &args->wide;
    const int chord = (int)i / wide->planes, plane = (int)i % wide->planes;
    const float *values = args->values + (int64_t)chord * narrow->planes;
    float sum = 0;

    for (int n = wide->first_pair[plane]; n < wide->first_pair[plane + 1]; n++) {
        const struct ring_pair pair = wide->pairs[n];

        sum += values[narrow->plane_of_rings[pair.ring[0] * narrow->rings + pair.ring[1]]];
    }
    args->sums[i] = sum;
}
PARALLEL_FOR(sum_planes)

#endif
