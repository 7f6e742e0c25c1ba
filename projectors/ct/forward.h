/* Joseph's projector along the line through each pixel's centre, in mm. */
#pragma once

#include "core/backend.h"
#include "projectors/ct/geometry.h"

BEGIN_C_DECLS

/* Adds to the projections, so those of sections sum to that of the volume. Here the geometry's
 * views are on the device, like both arrays. */
int ct_forward(struct backend *backend, const struct ct_geometry *geometry, const struct grid *grid,
               const float *volume, float *projections, struct error *err);

END_C_DECLS
