/* f = (a - b)^2 / 2 */
#pragma once

#include "priors/potential.h"

SPECIALISED struct potential_terms quadratic_terms(const struct potential_parameters *parameters,
                                                   float a, float b, float weight)
{
    const float d = a - b;
    const struct potential_terms terms = {weight * d * d / 2, weight * d, weight / 2, -weight / 2};

    (void)parameters;
    return terms;
}

static inline const char *quadratic_objection(const struct potential_parameters *parameters)
{
    (void)parameters;
    return NULL;
}
