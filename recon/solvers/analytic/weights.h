/* What a projection is multiplied by before the ramp filter, so that the plain sum of the
 * backprojectors is the image in 1/mm. */
#pragma once

#include "recon/solvers/analytic/orbit.h"

/* The part that depends only on the column: the view's share of the orbit, divided among the rays
 * that measure the same line, and by the pixel's width. */
void weights_of_columns(const struct orbit *orbit, const struct ct_geometry *geometry, int view,
                        float *weights);

/* Multiplies one row by those and, in a cone beam, by the cosine of each ray. */
void weights_apply(const struct orbit *orbit, const struct ct_geometry *geometry, int view, int row,
                   const float *column_weights, float *values);
