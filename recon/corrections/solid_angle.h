/* The efficiency of an ideal scanner, which detects every photon that meets a crystal's face.
 *
 * For a given line integral, a pair records in proportion to A1 cos(t1) A2 cos(t2) / d^2: its two
 * faces as seen along the line, over the square of their distance. The term is 1 for two crystals
 * of the mean size that face each other across the bore. A sinogram's bin has the sum of its pairs.
 */
#pragma once

#include "recon/model/term.h"

/* False for a cylinder that is at most a quarter as long as it is wide. There the term is the same
 * across the axis, and its mean over the lines through any plane is within 4 % of 1. */
bool solid_angle_matters(const struct scanner *scanner);

int solid_angle_create(const struct layout *layout, struct term **out, struct error *err);
