/* Fits a singles rate to each crystal, such that the randoms of a pair are the product of its two
 * rates. All arrays are on the host and have a value for each crystal. */
#pragma once

#include "projectors/geometry/sinogram_shape.h"

struct singles_fit;

/* Crystals whose efficiency is 0 are dead; with NULL, only virtual ones are. */
int singles_fit_create(const struct scanner *scanner, const struct sinogram_shape *shape,
                       const float *crystal_efficiency, struct singles_fit **out,
                       struct error *err);
void singles_fit_destroy(struct singles_fit *fit);

/* 1 for a live crystal and 0 for any other. */
const float *singles_fit_live(const struct singles_fit *fit);

/* A crystal's fan sum is its number of delayeds with live crystals, in the pairs that the shape
 * holds. With many counts the result is the maximum-likelihood estimate; with few it is drawn to
 * the mean of the crystal's neighbourhood, and that to the scanner's. The rates of live crystals
 * are positive, unless there are no delayeds at all, and reproduce the total. */
void singles_fit_solve(struct singles_fit *fit, const double *fan_sums, float *singles);
