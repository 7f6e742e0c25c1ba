/* Time-of-flight binning, and the weight that every projector gives a point in a bin. */
#pragma once

#include "core/portable.h"

#define TOF_MM_PER_PS 0.149896229 /* half the speed of light */

/* Stored bin i is centred (i - (bins - 1) / 2) * bin_mm from the middle of a line, towards its
 * first end. With an odd count, the signed bin of an event is i - bins / 2. */
struct tof {
    int bins; /* 0 without time of flight */
    float bin_mm;
    float sigma_mm;
    float sigmas; /* where the weight is cut off: see tof_reach_bins */
};

/* How many values a sinogram holds for each line. */
PORTABLE int tof_slices(const struct tof *tof)
{
    return tof->bins > 0 ? tof->bins : 1;
}

/* Beyond these limits, single precision cannot hold a bin's share of the Gaussian. */
PORTABLE bool tof_sigma_is_usable(float sigma_mm, float bin_mm)
{
    return sigma_mm >= 1e-12f * bin_mm && sigma_mm <= 1e4f * bin_mm;
}

/* The weight of a point at distance d from a bin's centre is `gain` times the Gaussian integrated
 * over the bin for |d| < reach_mm, and 0 beyond. */
struct tof_kernel {
    float bin_mm, sigma_mm, reach_mm, gain;
};

/* The cut-off is `sigmas` standard deviations of the binned kernel, rounded up to whole bins
 * (unless it is within a tenth of one). It then falls on bin centres, so that between two centres
 * every weight is smooth and a polynomial can stand in for it. */
PORTABLE int tof_reach_bins(const struct tof *tof)
{
    const float ratio = tof->sigma_mm / tof->bin_mm;

    return max_int(1, (int)ceilf(tof->sigmas * sqrtf(ratio * ratio + 1.0f / 12) - 0.1f));
}

/* The integral of erf(t / (sigma sqrt 2)) from 0 to x, plus a constant. */
PORTABLE float tof_erf_integral(float x, float sigma)
{
    const float t = x / sigma * (float)M_SQRT1_2;

    return x * erff(t) + sigma * 0.7978845608f * expf(-t * t);
}

/* The gain restores what the cut-off loses: along a line, the bins sum to the non-TOF value. */
PORTABLE struct tof_kernel tof_kernel_with_reach(float bin_mm, float sigma_mm, float reach_mm)
{
    const float kept_mm = tof_erf_integral(reach_mm + bin_mm / 2, sigma_mm) -
                          tof_erf_integral(reach_mm - bin_mm / 2, sigma_mm);
    const struct tof_kernel kernel = {bin_mm, sigma_mm, reach_mm, bin_mm / kept_mm};

    return kernel;
}

PORTABLE struct tof_kernel tof_kernel_of(const struct tof *tof)
{
    return tof_kernel_with_reach(tof->bin_mm, tof->sigma_mm,
                                 (float)tof_reach_bins(tof) * tof->bin_mm);
}

/* The weight without its cut-off. */
PORTABLE float tof_uncut_weight(const struct tof_kernel *kernel, float distance_mm)
{
    const float scale = (float)M_SQRT1_2 / kernel->sigma_mm, half_mm = kernel->bin_mm / 2;

    return 0.5f * kernel->gain *
           (erff((distance_mm + half_mm) * scale) - erff((distance_mm - half_mm) * scale));
}

PORTABLE float tof_weight(const struct tof_kernel *kernel, float distance_mm)
{
    return fabsf(distance_mm) < kernel->reach_mm ? tof_uncut_weight(kernel, distance_mm) : 0;
}
