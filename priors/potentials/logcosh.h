/* f = log(cosh(s (a - b))) / s^2 */
#pragma once

#include "priors/potential.h"

/* log(1 + e) for e from 0 to 1/2, as 2 atanh(e / (2 + e)). */
SPECIALISED float logcosh_log1p(float e)
{
    const float t = e * fast_reciprocal(2 + e), q = t * t;

    return t * (2 + q * (2.0f / 3 + q * (2.0f / 5 + q * (2.0f / 7))));
}

/* With x = |s d|, everything follows from exp(-2 x), which cannot overflow. For small x that would
 * cancel, and Taylor's series take over. */
SPECIALISED struct potential_terms logcosh_terms(const struct potential_parameters *parameters,
                                                 float a, float b, float weight)
{
    const float d = a - b, x = fabsf(parameters->scalar * d), q = x * x;
    const float width = fast_reciprocal(parameters->scalar);
    const float e = fast_exp2(-2 * (float)M_LOG2E * x), inverse = fast_reciprocal(1 + e);
    const float log_series =
        0.5f - q * (1.0f / 12 - q * (1.0f / 45 - q * (17.0f / 2520 - q * (31.0f / 14175))));
    const float tanh_series =
        1 - q * (1.0f / 3 - q * (2.0f / 15 - q * (17.0f / 315 - q * (62.0f / 2835))));
    const float far_value = (fabsf(d) + (logcosh_log1p(e) - (float)M_LN2) * width) * width;
    const float far_slope = copysignf((1 - e) * inverse * width, d);
    const float half_curvature = 2 * weight * e * inverse * inverse;
    const bool near = x < 0.35f;
    const struct potential_terms terms = {weight * (near ? d * d * log_series : far_value),
                                          weight * (near ? d * tanh_series : far_slope),
                                          half_curvature, -half_curvature};

    return terms;
}

static inline const char *logcosh_objection(const struct potential_parameters *parameters)
{
    return parameters->scalar > 0 && isnormal(parameters->scalar) ? NULL
                                                                  : "scalar must be positive";
}
