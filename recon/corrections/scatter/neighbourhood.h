/* Small filters for the coarse images on the host. */
#pragma once

#include "core/grid.h"

enum neighbourhood {
    LEAST,
    MOST,
    MEAN,
};

/* Combines each value with its two neighbours along each of the first `axes`, in place. */
void combine_around(const struct grid *grid, int axes, enum neighbourhood how, float *values,
                    float *scratch);
