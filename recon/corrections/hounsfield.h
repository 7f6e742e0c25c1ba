/* From CT numbers to attenuation coefficients at 511 keV, by the bilinear scaling of Carney,
 * Townsend, Rappoport and Bendriem, Med. Phys. 33, 976-983 (2006). */
#pragma once

#include "core/error.h"

/* Converts a host array in place, to 1/cm. Do so before resampling: the scaling is not linear, and
 * outside a volume 0 must mean air. Voltages between the tabulated ones are interpolated; one
 * outside 80 to 140 kVp is an input error. */
int hounsfield_to_mu_per_cm(double kvp, float *values, int64_t count, struct error *err);

/* The inverse, at 120 kVp. */
double hounsfield_of_mu_per_cm(double mu);
