/* The share of photon pairs that cross the patient, bed and coils, as a factor term. */
#pragma once

#include "core/grid.h"
#include "recon/model/term.h"

/* Attenuation coefficients at 511 keV. Several maps add up. */
struct mu_map {
    struct grid grid;
    const float *mu_per_cm; /* on the host, z fastest */
};

/* Refuses, as an input error, values that cannot be in 1/cm. */
int mu_map_check(const struct mu_map *map, struct error *err);

/* The planes whose centres lie that near to z = 0: a bed need not walk a whole body's map. */
struct plane_span {
    int first, end;
};
struct plane_span mu_map_planes_within(const struct mu_map *map, double reach_mm);

/* exp(-line integral): the inverse of the attenuation correction factor. The maps are copied, and
 * each is projected on its own grid whenever values are asked for. */
int attenuation_create(const struct layout *layout, const struct mu_map *maps, int map_count,
                       struct term **out, struct error *err);

/* From CT numbers to attenuation coefficients at 511 keV, by the bilinear scaling of Carney,
 * Townsend, Rappoport and Bendriem, Med. Phys. 33, 976-983 (2006).
 * Converts a host array in place, to 1/cm. Do so before resampling: the scaling is not linear, and
 * outside a volume 0 must mean air. Voltages between the tabulated ones are interpolated; one
 * outside 80 to 140 kVp is an input error. */
int hounsfield_to_mu_per_cm(double kvp, float *values, int64_t count, struct error *err);

/* The inverse, at 120 kVp. */
double hounsfield_of_mu_per_cm(double mu);
