/* A gain for each line of some views, which a projector applies on its way. That saves a pass over
 * the values, which would cost a GPU a third of the projection. Without factors, all of it is zero.
 */
#pragma once

#include "core/portable.h"

#include <math.h>
#include <stdint.h>

struct line_gains {
    const float *factors; /* [view][tangential][plane], on the device */
    float scale;
    int64_t view_gap; /* the values that are skipped after each view */
};

/* It is 0 for a dead line, whose values must not count even if they are not finite. */
PORTABLE float line_gain(const struct line_gains *gains, int64_t line)
{
    return gains->factors ? fmaxf(gains->scale * gains->factors[line], 0) : 1;
}
