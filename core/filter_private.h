/* The seam between the filter's set-up and its two backends. */
#pragma once

#include "core/filter.h"

BEGIN_C_DECLS

enum {
    FILTER_RUN = 8,    /* how many voxels along an axis one CUDA thread makes */
    FILTER_GROUP = 16, /* how many it loads at once */
    FILTER_MARGIN = FILTER_RUN + FILTER_GROUP,
    FILTER_MAX_PLANES = 12288, /* a row along z fits in any card's shared memory */
};

struct filter_taps {
    /* On the device, indexed from -radius to radius, with FILTER_MARGIN zeros on either side. */
    const float *weights;
    int radius; /* at most the grid's size */
};

/* The voxel that stands for `index`, which may lie up to `size` beyond either end. */
PORTABLE int filter_mirror(int index, int size)
{
    return index < 0 ? -1 - index : min_int(index, 2 * size - 1 - index);
}

int filter_apply_cuda(const struct grid *grid, const struct filter_taps taps[3], const float *in,
                      float *scratch, float *out, struct error *err);

END_C_DECLS
