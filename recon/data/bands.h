/* Back projection of values of any range. Events and rays are added as integers, in a unit that the
 * largest values set. A caller's counts / max(expected, 1e-30) would round all other lines to
 * nothing, so such values are projected in bands of magnitude, each with its own unit. */
#pragma once

#include "recon/data/operator.h"

/* As operator_back, for the operator of `data`. Values that need several bands take a pass for
 * each, and memory for one copy. */
int bands_back(struct data_operator *op, const struct measurement *data, int subset,
               const float *values, float *image, struct error *err);
