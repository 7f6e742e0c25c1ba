/* Time of flight in picoseconds, as scanners state it. */
#pragma once

#include "projectors/geometry/tof.h"

/* `bins` is 0 without time of flight. */
struct tof_timing {
    double fwhm_ps, bin_ps;
    int bins;
};

/* In mm, as the projectors want it. */
static inline struct tof tof_from_timing(const struct tof_timing *timing, double sigmas)
{
    return (struct tof){
        .bins = timing->bins,
        .bin_mm = (float)(timing->bin_ps * TOF_MM_PER_PS),
        .sigma_mm = (float)(timing->fwhm_ps * TOF_MM_PER_PS / FWHM_PER_SIGMA),
        .sigmas = (float)sigmas,
    };
}
