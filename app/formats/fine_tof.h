/* TOF bins for offsets that come continuous, or in bins of another form than struct tof's. */
#pragma once

#include "projectors/geometry/tof.h"

/* Bins of an eighth of the deviation widen it by 0.07 %. The window must be positive. */
static inline struct tof fine_tof(double window_mm, double sigma_mm)
{
    const int bins = 1 + 2 * (int)fmin(1023, ceil(4 * window_mm / sigma_mm));

    return (struct tof){bins, (float)(window_mm / bins), (float)sigma_mm, 0};
}

/* The signed bin of a finite offset. Those beyond the window get its last bins. */
static inline int32_t fine_tof_bin(const struct tof *tof, double offset_mm)
{
    const int last = tof->bins / 2;
    const double from_first = offset_mm / tof->bin_mm + last + 0.5;

    return (from_first < 0 ? 0 : from_first < tof->bins ? (int)from_first : 2 * last) - last;
}
