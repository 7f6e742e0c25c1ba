/* Gaussian smoothing, for the point spread function and the post-filter. */
#pragma once

#include "core/backend.h"
#include "core/grid.h"

BEGIN_C_DECLS

/* Separable, with the image mirrored in the grid's faces. So it keeps both a level and the sum, and
 * is its own adjoint. */
struct filter;

/* A width of 0 leaves that axis alone. */
int filter_create(struct backend *backend, const struct grid *grid, const double fwhm_mm[3],
                  struct filter **out, struct error *err);
void filter_destroy(struct filter *filter);
/* The device memory that a filter holds. */
int64_t filter_bytes(const struct grid *grid);

/* Overwrites `out`, which may be `in`. Both are on the device. */
int filter_apply(struct filter *filter, const float *in, float *out, struct error *err);

END_C_DECLS
