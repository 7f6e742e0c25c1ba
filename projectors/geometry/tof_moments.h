/* Polynomials that stand in for the TOF weight.
 *
 * Interval k is the stretch from the centre of bin k to that of bin k + 1. A point in it reaches
 * `taps` bins, from k - taps / 2 + 1 on, and its weight in each is a quartic in its offset from the
 * interval's middle. So the samples of an interval act only through their first five moments. */
#pragma once

#include "projectors/geometry/tof.h"

BEGIN_C_DECLS

enum {
    TOF_MOMENTS = 5,
    TOF_MAX_TAPS = 32,
};

struct tof_moments {
    int taps;          /* even; 0 without time of flight */
    float largest_sum; /* no point's weights add up to more */
    /* The weight is the sum of coefficient[power][tap] * offset^power, for an offset in bins from
     * -1/2 to 1/2. It is positive by more than rounding can undo. */
    float coefficient[TOF_MOMENTS][TOF_MAX_TAPS];
};

/* Returns false if the bins are too fine, with more than TOF_MAX_TAPS in reach, or so wide that a
 * weight would be off by more than 1e-3 of the largest. */
bool tof_moments_fit(const struct tof *tof, struct tof_moments *moments);

static inline float tof_moments_weight(const struct tof_moments *moments, int tap, float offset)
{
    float weight = moments->coefficient[TOF_MOMENTS - 1][tap];

    for (int power = TOF_MOMENTS - 2; power >= 0; power--)
        weight = weight * offset + moments->coefficient[power][tap];
    return weight;
}

END_C_DECLS
