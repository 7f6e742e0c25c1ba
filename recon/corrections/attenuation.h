/* The share of photon pairs that cross the patient, bed and coils, as a factor term. */
#ifndef PETRECON_RECON_CORRECTIONS_ATTENUATION_H
#define PETRECON_RECON_CORRECTIONS_ATTENUATION_H

#include "core/grid.h"
#include "recon/model/term.h"

/* Attenuation coefficients at 511 keV. Several maps add up. */
struct mu_map {
    struct grid grid;
    const float *mu_per_cm; /* on the host, z fastest */
};

/* Refuses, as an input error, values that cannot be in 1/cm. */
int mu_map_check(const struct mu_map *map, struct error *err);

/* exp(-line integral): the inverse of the attenuation correction factor. The maps are copied, and
 * each is projected on its own grid whenever values are asked for. */
int attenuation_create(const struct layout *layout, const struct mu_map *maps, int map_count,
                       struct term **out, struct error *err);

#endif
