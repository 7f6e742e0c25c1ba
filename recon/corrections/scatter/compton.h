/* What one Compton scattering does to the chance that a 511 keV photon is counted. */
#pragma once

#include "projectors/geometry/scanner.h"

enum {
    COMPTON_ANGLES = 2048
};

struct compton_angle {
    /* The Klein-Nishina share of scatterings per steradian, times the energy window's acceptance
     * over that at 511 keV. */
    float counted_per_sr;
    float extra_attenuation; /* mu at the new energy over mu at 511 keV, less 1 */
};

/* Entry n is for a cosine in the middle of 1 - [n, n + 1] / entries_per_cosine. Beyond the last,
 * hardly a photon is counted. */
struct compton_table {
    float entries_per_cosine;
    struct compton_angle angles[COMPTON_ANGLES];
};

/* A scanner without an energy resolution, or a window around 511 keV, is an input error. */
int compton_table_build(const struct scanner *scanner, struct compton_table *table,
                        struct error *err);
