/* A plane of a compressed sinogram holds the sum of its ring pairs, as a scanner's does, or their
 * mean, as STIR's SSRB and forward projector give it. No header says which. */
#pragma once

#include "core/error.h"
#include "projectors/geometry/sinogram_shape.h"

/* Neighbouring planes have different numbers of ring pairs, so sums are striped and means are not.
 * `totals` has a sum for each plane, over any chords. If they are `counted`, the stripes must be
 * missing by more than Poisson noise explains. In doubt, the planes are sums. */
int compression_is_mean(const struct sinogram_shape *shape, const double *totals, bool counted,
                        bool *is_mean, struct error *err);
