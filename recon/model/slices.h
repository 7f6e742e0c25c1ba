/* Reading a term's values for the bins of TOF data, whether or not the term has TOF bins itself. */
#pragma once

#include "core/portable.h"

struct sliced {
    const float *values; /* NULL for a term that is absent */
    int repeats;         /* how many TOF bins of the data each value stands for */
    int planes;          /* 0 for events, whose values are never repeated in memory */
};

PORTABLE float sliced_value(const struct sliced *sliced, int64_t bin, float absent)
{
    if (!sliced->values)
        return absent;
    if (sliced->repeats == 1 || sliced->planes == 0)
        return sliced->values[bin];

    const int64_t row = bin / sliced->planes;
    return sliced->values[row / sliced->repeats * sliced->planes + (bin - row * sliced->planes)];
}
