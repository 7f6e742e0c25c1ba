#pragma once

#include <stdint.h>
#include <stdlib.h>

static inline int compare_floats(const void *a, const void *b)
{
    return (*(const float *)a > *(const float *)b) - (*(const float *)a < *(const float *)b);
}

/* Into rising order, on the host. None may be NaN. */
static inline void sort_floats(float *values, int64_t count)
{
    qsort(values, (size_t)count, sizeof *values, compare_floats);
}
