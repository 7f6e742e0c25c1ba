/* Negative values that only rounding has left in a quantity that cannot be negative. */
#pragma once

#include <float.h>
#include <stdbool.h>

/* They count as 0. A few roundings of a float come to a millionth of the largest value. */
static inline bool negative_is_rounding(float negative, float largest)
{
    return -negative <= 1e-6f * largest + FLT_MIN;
}
