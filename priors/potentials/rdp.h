/* The relative difference (Nuyts and others, 2002), for a, b >= 0:
 * f = (a - b)^2 / (a + b + gamma |a - b| + epsilon) */
#pragma once

#include "priors/potential.h"

/* Keeps the reciprocal finite when a, b and epsilon are all 0. Every term is then 0. */
#define RDP_LEAST_DENOMINATOR 1e-32f

/* Written in ratios, because a cube of the denominator would leave the range of a float. */
SPECIALISED struct potential_terms rdp_terms(const struct potential_parameters *parameters, float a,
                                             float b, float weight)
{
    const float d = a - b, epsilon = parameters->epsilon;
    const float inverse =
        fast_reciprocal((a + (epsilon + RDP_LEAST_DENOMINATOR)) + b + parameters->gamma * fabsf(d));
    const float share_a = (2 * a + epsilon) * inverse, share_b = (2 * b + epsilon) * inverse;
    const float scaled = weight * inverse, curved = scaled * share_b;
    const struct potential_terms terms = {
        scaled * d * d,
        (scaled + curved) * d,
        curved * share_b,
        -curved * share_a,
    };

    return terms;
}

static inline const char *rdp_objection(const struct potential_parameters *parameters)
{
    if (!(parameters->gamma >= 0 && isfinite(parameters->gamma)))
        return "gamma must be 0 or more";
    if (!(parameters->epsilon >= 0 && isfinite(parameters->epsilon)))
        return "epsilon must be 0 or more";
    return NULL;
}
