/* f = d^2 / 2 for |d| <= delta, and delta (|d| - delta / 2) beyond, with d = a - b */
#pragma once

#include "priors/potential.h"

SPECIALISED struct potential_terms huber_terms(const struct potential_parameters *parameters,
                                               float a, float b, float weight)
{
    const float d = a - b;
    const bool near = fabsf(d) <= parameters->delta;
    const float slope = near ? d : copysignf(parameters->delta, d),
                half_curvature = near ? weight / 2 : 0;
    const struct potential_terms terms = {weight * slope * (d - slope / 2), weight * slope,
                                          half_curvature, -half_curvature};

    return terms;
}

static inline const char *huber_objection(const struct potential_parameters *parameters)
{
    return parameters->delta > 0 && isfinite(parameters->delta) ? NULL : "delta must be positive";
}
